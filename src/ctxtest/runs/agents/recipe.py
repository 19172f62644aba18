"""What a recipe is given, and what it must offer."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.graph import Graph, Kind, Node, Place, State
from ctxtest.wording import located

Body = Mapping[str, Any]
"""A request's JSON."""
DUMMY_KEY = "not-a-key"


class Refused(Exception):
    """Starting the agent could run a program or send the request elsewhere. The message names the file and key."""


class Unrecognised(Exception):
    """The request has not the shape that the recipe knows. The message says what it lacks, and quotes none of it."""


class Role(StrEnum):
    """Pieces are matched, and their order compared, within a role."""

    INSTRUCTIONS = "instructions"
    SKILL = "skill"
    SUBAGENT = "subagent"
    STYLE = "output-style"
    SYSTEM_PROMPT = "system-prompt"


class Piece(NamedTuple):
    """A part of the context, as predicted or as sent. Whitespace at the ends of `text` does not count.

    A sent piece is matched by its name, or else by its path. One with neither may hold several predicted texts, with
    only whitespace between them: all else in it was not predicted.
    """

    text: str | None
    """None where it is not to be compared."""
    path: str = ""
    """Absolute, and may lie in the stage's folder."""
    name: str = ""
    role: Role = Role.INSTRUCTIONS
    shuffled: str = ""
    """Predicted pieces with the same word here may come in any order among themselves."""
    node: Node | None = None
    """What a predicted piece stands for."""
    not_compared: str = ""
    """Why this start can show nothing about a predicted piece, as a sentence. It is then listed, and never differs."""


class Start(NamedTuple):
    arguments: Sequence[str]
    """Those after the program. They carry `Stage.prompt`."""
    env: Mapping[str, str]
    """Added to `Stage.env`, over which it wins."""


class Stage:
    """One start of an agent. A relative `route` is a place in `folder`, whose parents are made as needed."""

    def __init__(
        self, project: Project, cwd: str, graph: Graph, folder: str, url: str, prompt: str, env: Mapping[str, str]
    ) -> None:
        self.project, self.cwd, self.prompt = project, cwd, prompt
        self.graph = graph
        """The prediction."""
        self.folder = folder
        """Temporary, private, and a real path."""
        self.url = url
        """The recorder: `http://127.0.0.1:PORT`."""
        self.env = env
        """What every agent gets: HOME, PATH, PWD, TMPDIR, XDG_*_HOME, and the proxy and Git variables."""
        self._originals: dict[str, str] = {}

    def path(self, route: str) -> str:
        return paths.join(self.folder, route)

    def write(self, route: str, text: str) -> str:
        with open(path := self._prepared(route), "w", encoding="utf-8") as file:
            file.write(text)
        return path

    def link(self, route: str, source: str) -> None:
        """Only for what the agent never writes to. A missing source is passed over."""
        if os.path.exists(source):
            os.symlink(source, self._prepared(route, source), os.path.isdir(source))

    def copy(self, route: str, source: str, *, without: Sequence[str] = (), keep_links: bool = False) -> None:
        """A file or a folder. Links in it are followed, so that nothing is written through one, unless kept."""
        if os.path.isdir(source):
            _copy_folder(source, self._prepared(route, source), without, keep_links, ())
        elif os.path.isfile(source):
            shutil.copyfile(source, self._prepared(route, source))

    def original(self, path: str) -> str:
        """The user's own path for one that was linked or copied. Any other comes back as it is."""
        staged = next((above for above in paths.upwards(path) if above in self._originals), None)
        return self._originals[staged] + path[len(staged) :] if staged else path

    def variables(self, *names: str) -> dict[str, str]:
        """Those of the user's variables that are set."""
        return {name: self.project.machine.env[name] for name in names if name in self.project.machine.env}

    def refusal(self, place: Place, because: str) -> Refused:
        """`because` is a clause that names the key."""
        return Refused(f"{located(self.project.display_path(place.path), place.line)}: {because}.")

    def _prepared(self, route: str, source: str = "") -> str:
        path = self.path(route)
        os.makedirs(paths.parent(path), exist_ok=True)
        if source:
            self._originals[path] = source
        return path


class Recipe(Protocol):
    """A module or a package in `recipes/`."""

    PROGRAM: str
    """Looked up on PATH. With `--version` it prints its version."""
    MUST_BE_TRUSTED: bool
    """The agent does not start without trust, so `prepare` grants it and the prediction assumes it."""

    def prepare(self, stage: Stage) -> Start:
        """Fills the stage's folder. Raises Refused."""

    def is_main(self, request: Body) -> bool:
        """Whether a request that carries the prompt is the conversation, and not a call for a title or a route."""

    def expect(self, stage: Stage) -> list[Piece]:
        """`predicted_pieces(stage.graph)`, with the agent's own escapes, and with what has no fixed order marked."""

    def extract(self, stage: Stage, request: Body) -> list[Piece]:
        """All that was sent, in order, less what the agent brings along itself. Raises Unrecognised.

        It goes by the request's own structure, so that it also finds what nobody predicted.
        """


_ROLES = {Kind.SKILL: Role.SKILL, Kind.SUBAGENT: Role.SUBAGENT, Kind.OUTPUT_STYLE: Role.STYLE}


def predicted_pieces(graph: Graph) -> list[Piece]:
    return [
        Piece(node.text.text, node.path, node.name, _ROLES.get(node.kind, Role.INSTRUCTIONS), node=node)
        for node in graph.nodes
        if node.state is State.SENT
    ]


def strings(value: object) -> Iterator[str]:
    """Every string in a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def _copy_folder(source: str, target: str, without: Sequence[str], keep_links: bool, above: tuple[str, ...]) -> None:
    """`shutil.copytree` fails on link loops and on FIFOs, and keeps modes that would stop the clean-up."""
    if (real := os.path.realpath(source)) in above:
        return
    os.makedirs(target, exist_ok=True)
    for name in (name for name in os.listdir(source) if name not in without):
        if os.path.islink(path := f"{source}/{name}") and keep_links:
            os.symlink(os.readlink(path), f"{target}/{name}")
        elif os.path.isdir(path):
            _copy_folder(path, f"{target}/{name}", without, keep_links, (*above, real))
        elif os.path.isfile(path):
            shutil.copyfile(path, f"{target}/{name}")
