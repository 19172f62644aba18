"""Makes the `.git` that every workspace of one commit and variant starts with. It has that tree's objects alone."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ctxtest.files.git import BlobReader, Git
from ctxtest.runs.workspaces.layout import SUBMODULE, Layout, Snapshot
from ctxtest.runs.workspaces.repository import Repository, finish

_NAME, _EMAIL = "Developer", "developer@example.invalid"
_COMMIT = f"commit refs/heads/main\ncommitter {_NAME} <{_EMAIL}> 1735689600 +0000\ndata 15\nInitial commit\n"
# The agent's own Git reads the user's config, and this overrides it.
_CONFIG = f"""[core]
\thooksPath = {os.devnull}
\tfsmonitor = false
\tautocrlf = false
\tsafecrlf = false
[user]
\tname = {_NAME}
\temail = {_EMAIL}
[author]
\tname = {_NAME}
\temail = {_EMAIL}
[committer]
\tname = {_NAME}
\temail = {_EMAIL}
[commit]
\tgpgSign = false
[tag]
\tgpgSign = false
[gc]
\tauto = 0
"""


class Template(NamedTuple):
    git_dir: str
    routes: frozenset[str]


def build_template(folder: str, layout: Layout, project: Git, env: Mapping[str, str]) -> Template:
    repository = Repository(os.path.join(folder, ".git"), folder, env)
    is_sha256 = any(len(item.object_name) == 64 for item in layout.values() if not isinstance(item, Snapshot))
    hashing = "sha256" if is_sha256 else "sha1"
    repository.run("init", "--quiet", "--template=", "--initial-branch=main", f"--object-format={hashing}")
    # Every run checks the pack out, and copying it whole is cheaper than inflating it.
    settings = ("-c", "fastimport.unpackLimit=0", "-c", "pack.compression=0", "-c", "core.logAllRefUpdates=false")
    with (
        contextlib.closing(BlobReader(project)) as blobs,
        repository.start(*settings, "fast-import", "--quiet", "--depth=0") as process,
    ):
        assert process.stdin
        with contextlib.suppress(BrokenPipeError):  # Its exit code tells why.
            process.stdin.writelines(_import_stream(layout, blobs))
        finish(process, b"")
    with open(os.path.join(repository.git_dir, "config"), "a", encoding="utf-8") as config:
        config.write(_CONFIG)
    return Template(repository.git_dir, frozenset(layout))


def _import_stream(layout: Layout, blobs: BlobReader) -> Iterator[bytes]:
    yield _COMMIT.encode()
    for route, item in sorted(layout.items()):
        quoted = b'"%s"' % os.fsencode(route.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))
        if not isinstance(item, Snapshot) and item.mode == SUBMODULE:
            yield b"M %s %s %s\n" % (item.mode.encode(), item.object_name.encode(), quoted)
            continue
        content = item.content if isinstance(item, Snapshot) else blobs.read(item, item.size)
        yield from (b"M %s inline %s\ndata %d\n" % (item.mode.encode(), quoted, len(content)), content, b"\n")
