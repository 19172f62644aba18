"""All that an agent takes from the computer it runs on, as a value."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ctxtest.files import paths


class Machine(NamedTuple):
    """A computer's home folder, variables and system."""

    home: str
    env: Mapping[str, str]
    platform: str = "linux"
    """As `sys.platform` spells it. Managed folders follow it."""
    system: str = ""
    """Put before every managed folder, so that a test can have an `/etc` of its own."""
    top: str = ""
    """Where upward searches end. Empty is the top of the file system."""
    read_registry: Callable[[str, str], str | None] | None = None
    """On Windows, a function that returns the text under a key, written with `/`, and a name. None if there is none."""
    today: str | None = None
    """The date as YYYY-MM-DD, so that a test can set it. None is the clock's."""

    def managed_folder(self, *, linux: str, macos: str, windows: str) -> str:
        """Return the one of these folders that an administrator manages on this system."""
        return self.system + {"darwin": macos, "win32": windows}.get(self.platform, linux)

    def upwards(self, folder: str) -> list[str]:
        """Return the folders that an upward search from `folder` passes, nearest first."""
        return paths.upwards(folder, self.top)

    def expand_home(self, path: str) -> str:
        """Return `path` with a leading `~` replaced by the home folder."""
        return self.home + path[1:] if path == "~" or path.startswith("~/") else path

    def path_from(self, written: str, base: str, *, expands_home: bool = True) -> str:
        """Return the path that a variable, a config or an import means, by its spelling alone."""
        if self.platform == "win32":
            written = paths.from_windows(written)
            if written.startswith("/") and not written.startswith("//"):  # The top of the current drive.
                written = paths.top_of(base) + written[1:]
        elif written.startswith("//"):  # POSIX lets two slashes be special. No agent does.
            written = "/" + written.lstrip("/")
        if expands_home:
            written = self.expand_home(written)
        return paths.normalize(paths.join(base, written))

    def is_absolute(self, written: str) -> bool:
        """Return whether a path in a variable or a config is absolute on this system."""
        return paths.is_absolute(paths.from_windows(written) if self.platform == "win32" else written)

    def native(self, path: str) -> str:
        """Return `path` as a program on this system writes it into a config."""
        return path.replace("/", "\\") if self.platform == "win32" else path


CLEAN_MACHINE = Machine(home="/nonexistent/home", env={}, system="/nonexistent")
