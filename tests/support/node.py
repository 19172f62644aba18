"""Which Node runs the real agents in a sandbox."""

import shutil
from pathlib import Path

NODE = "/node/bin/node"
"""Where it is inside the sandbox."""


def node_mounts(agents_folder):
    """Return the (source, target) pairs that put Node there: the one that `make agents` added, or else the system's."""
    if (agents_folder / "node").is_dir():
        return [(agents_folder / "node", "/node")]
    program = shutil.which("node")
    return [(Path(program).resolve(), NODE)] if program else []
