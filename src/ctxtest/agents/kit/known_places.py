"""What an adapter knows of its agent's config keys and folders. Text in any other key or subfolder may be sent.

An agent may have a module `known_places.py` with the function of `PlaceKnower`. Only a guard that would pass, or the
search for something that is absent, imports it.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ctxtest.agents.kit.adapter import Launch
from ctxtest.graph import Graph, Place

SHARED_FOLDER = ".agents"
"""The folder that several agents read, in a project and at home."""
SHARED_SUBFOLDERS = "skills plugins"


class KnownConfig(NamedTuple):
    """A JSON or TOML config that applies. It need not exist."""

    path: str
    keys: str
    """The keys that are modelled or send nothing, with white space between them.

    They are dotted, and `*` stands for any characters of one name. A key covers all that is below it. List `hooks`
    too: the commands of hooks are found through the graph's runtimes.
    """
    text: str | None = None
    """The JSON that the agent parses, where that is not the file's own text."""


class KnownFolder(NamedTuple):
    """A folder of the agent's own. It need not exist."""

    path: str
    """A relative one is looked for in the start folder, and in each above it up to the root."""
    subfolders: str
    """The names of those that are modelled or send nothing, with white space between them. `*` is any characters."""
    is_read_anywhere: bool = False
    """The agent also reads it above the root, and in the folders of the files that it reads."""


class HookText(NamedTuple):
    """Hooks that are not in a JSON or TOML file, as they are written."""

    place: Place
    text: str


class KnownPlaces(NamedTuple):
    """An agent's configs and own folders for one start, in the project, at home and in managed folders."""

    configs: Sequence[KnownConfig] = ()
    folders: Sequence[KnownFolder] = ()
    hook_files: Sequence[str] = ()
    """Files with a `hooks` key that no runtime of the graph points at."""
    hook_texts: Sequence[HookText] = ()


class PlaceKnower(Protocol):
    """An agent's module `known_places.py`."""

    def known_places(self, launch: Launch, graph: Graph) -> KnownPlaces:
        """Return the configs and folders of the start that gave `graph`. Leave out a config that the agent rejects."""
