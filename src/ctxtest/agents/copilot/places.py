"""The folders that Copilot CLI takes context from."""

from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.files.site import Site, cached


class Places(NamedTuple):
    cwd: str
    root: str
    """The nearest git root, or the start folder where there is none."""
    user: str
    upwards: tuple[str, ...]
    """Where skills are looked for, nearest first. Outside a repository this goes past `root`."""

    @property
    def ends(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.root, self.cwd)))

    @property
    def between(self) -> list[str]:
        return paths.upwards(self.cwd, self.root)[1:-1]


@cached
def locate(site: Site, cwd: str) -> Places:
    root, upwards = git_root(site, cwd), site.machine.upwards(cwd)
    if (top := root or site.machine.home) in upwards:
        upwards = upwards[: upwards.index(top) + 1]
    user = site.machine.env.get("COPILOT_HOME") or paths.join(site.machine.home, ".copilot")
    return Places(cwd, root or cwd, paths.normalize(paths.join(cwd, user)), tuple(upwards))


def git_root(site: Site, folder: str) -> str | None:
    return next((each for each in site.machine.upwards(folder) if site.tree.exists(paths.join(each, ".git"))), None)


def folders_in_variable(site: Site, name: str, cwd: str) -> list[str]:
    entries = (entry.strip() for entry in site.machine.env.get(name, "").split(","))
    return [paths.normalize(paths.join(cwd, entry)) for entry in entries if entry]
