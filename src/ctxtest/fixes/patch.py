"""Changes as a patch that `git apply` takes."""

import difflib
import io
from collections.abc import Callable, Iterator

from ctxtest.files import paths
from ctxtest.files.editing import Changes, NewFile, file_at
from ctxtest.files.project import Project

_LINK_MODE = "120000"
_FILE_MODE = "100644"
_EXECUTABLE_MODE = "100755"
_NO_FILE = "/dev/null"


def make_patch(original: Project, changes: Changes, is_executable: Callable[[str], bool]) -> bytes:
    """Return the patch that turns the original project into the changed one, with paths from the root."""

    def name(path: str) -> str:
        return paths.relative(path, original.root)

    def mode(file: NewFile) -> str:
        if file.is_link:
            return _LINK_MODE
        return _EXECUTABLE_MODE if file.origin and is_executable(file.origin) else _FILE_MODE

    kept = {new.origin for new in changes.values() if new}
    # Git reads a patch in order, and a path must be free before another file takes it.
    deletions, alterations, creations = [], [], []
    for path, new in sorted(changes.items()):
        old = file_at(original.tree, path)
        if old and path not in kept:
            header = _header(name(path), name(path), f"deleted file mode {mode(old)}")
            deletions.append(header + _hunks(name(path), None, old.content, b""))
        if new is None:
            continue
        earlier = file_at(original.tree, new.origin) if new.origin else None
        if earlier is None or new.origin is None:
            header = _header(name(path), name(path), f"new file mode {mode(new)}")
            creations.append(header + _hunks(None, name(path), b"", new.content))
            continue
        before, after = name(new.origin), name(path)
        moved = [f"rename from {_quoted(before)}", f"rename to {_quoted(after)}"] if before != after else []
        alterations.append(_header(before, after, *moved) + _hunks(before, after, earlier.content, new.content))
    return b"".join([*deletions, *alterations, *creations])


def _header(before: str, after: str, *more: str) -> bytes:
    lines = (f"diff --git {_quoted(f'a/{before}')} {_quoted(f'b/{after}')}", *more)
    return "".join(f"{line}\n" for line in lines).encode()


def _hunks(before: str | None, after: str | None, old: bytes, new: bytes) -> bytes:
    old_name = _quoted(f"a/{before}") if before else _NO_FILE
    new_name = _quoted(f"b/{after}") if after else _NO_FILE
    # Only a line feed ends a line for Git, so a carriage return stays part of it.
    old_lines, new_lines = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()
    lines = difflib.diff_bytes(difflib.unified_diff, old_lines, new_lines, old_name.encode(), new_name.encode())
    return b"".join(_with_line_ends(lines))


def _with_line_ends(lines: Iterator[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield line
        if not line.endswith(b"\n"):
            yield b"\n\\ No newline at end of file\n"


def _quoted(name: str) -> str:
    """Return a path as Git writes it: in C's quotes if it holds a space or anything else that is not plain ASCII."""
    raw = name.encode(errors="surrogateescape")
    escaped = "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in raw)
    return name if escaped == name and " " not in name else f'"{escaped}"'
