"""Writes a file whole or not at all."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterable

# The shell may have sent one of these to a log file, whose earlier lines must stay.
_OPEN_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def write_atomically(path: str, content: bytes | Iterable[bytes]) -> None:
    """Write `content`, which may come in pieces, making folders. A device or a pipe is written to, not replaced."""
    pieces = [content] if isinstance(content, bytes) else content
    if path.endswith(("/", os.sep)) or os.path.isdir(path):
        raise IsADirectoryError(errno.EISDIR, "it is a folder")
    is_special = os.path.exists(path) and not os.path.isfile(path)
    if is_special or path.startswith(_OPEN_STREAMS):
        with open(path, "ab") as stream:
            stream.writelines(pieces)
        return
    path = os.path.realpath(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    temporary = os.path.join(os.path.dirname(path), f".context-test-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if os.path.exists(path):
                os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
