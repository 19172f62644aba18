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
    """The command line and variables that point an agent at the recorder."""

    arguments: Sequence[str]
    """Those after the program. They carry `Stage.prompt`."""
    env: Mapping[str, str]
    """Added to `Stage.env`, over which it wins."""


class Stage:
    """One start of an agent. A `relative_path` is a place in `folder`, whose parents are made as needed."""

    def __init__(
        self, project: Project, cwd: str, graph: Graph, folder: str, url: str, prompt: str, env: Mapping[str, str]
    ) -> None:
        self.project = project
        self.cwd = cwd
        self.prompt = prompt
        self.graph = graph
        """The prediction."""
        self.folder = folder
        """Temporary, private, and a real path."""
        self.url = url
        """The recorder: `http://127.0.0.1:PORT`."""
        self.env = env
        """What every agent gets: HOME, PATH, PWD, TMPDIR, XDG_*_HOME, and the proxy and Git variables."""
        self._originals: dict[str, str] = {}

    def path(self, relative_path: str) -> str:
        """Return the absolute path of a place in the stage's folder."""
        return paths.join(self.folder, relative_path)

    def write(self, relative_path: str, text: str) -> str:
        """Write a file in the stage's folder, and return its path."""
        path = self._prepared(relative_path)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
        return path

    def link(self, relative_path: str, source: str) -> None:
        """Link to `source`, if it exists. Use it only for what the agent never writes to."""
        if os.path.exists(source):
            os.symlink(source, self._prepared(relative_path, source), os.path.isdir(source))

    def copy(self, relative_path: str, source: str, *, without: Sequence[str] = (), keep_links: bool = False) -> None:
        """Copy a file or a folder. Links are followed, so that nothing is written through one, unless kept."""
        if os.path.isdir(source):
            _copy_folder(source, self._prepared(relative_path, source), without, keep_links, ())
        elif os.path.isfile(source):
            shutil.copyfile(source, self._prepared(relative_path, source))

    def original(self, path: str) -> str:
        """Return the user's own path for one that was linked or copied, and any other as it is."""
        staged = next((above for above in paths.upwards(path) if above in self._originals), None)
        return self._originals[staged] + path[len(staged) :] if staged else path

    def variables(self, *names: str) -> dict[str, str]:
        """Return those of the user's variables that are set."""
        return {name: self.project.machine.env[name] for name in names if name in self.project.machine.env}

    def refusal(self, place: Place, because: str) -> Refused:
        """Return the error for a setting that is not safe. `because` is a clause that names the key."""
        return Refused(f"{located(self.project.display_path(place.path), place.line)}: {because}.")

    def _prepared(self, relative_path: str, source: str = "") -> str:
        path = self.path(relative_path)
        os.makedirs(paths.parent(path), exist_ok=True)
        if source:
            self._originals[path] = source
        return path


class Recipe(Protocol):
    """An agent's module `runs.agents.NAME.verify`, registered in `recipes.py`."""

    PROGRAM: str
    """Looked up on PATH. With `--version` it prints its version."""
    MUST_BE_TRUSTED: bool
    """The agent does not start without trust, so `prepare` grants it and the prediction assumes it."""

    def prepare(self, stage: Stage) -> Start:
        """Fill the stage's folder, and return how to start the agent. Raises Refused."""

    def is_main(self, request: Body) -> bool:
        """Return whether a request with the prompt is the conversation, and no call for a title or for routing."""

    def expect(self, stage: Stage) -> list[Piece]:
        """Return `predicted_pieces(stage.graph)`, with the agent's own escapes, and with shuffled pieces marked."""

    def extract(self, stage: Stage, request: Body) -> list[Piece]:
        """Return all that was sent, in order, except what the agent brings along itself. Raises Unrecognised.

        It goes by the request's own structure, so that it also finds what nobody predicted.
        """


_ROLES = {Kind.SKILL: Role.SKILL, Kind.SUBAGENT: Role.SUBAGENT, Kind.OUTPUT_STYLE: Role.STYLE}


QUOTED_SETTING = "The agent quotes this setting inside its own text, which is left out of the comparison."


def predicted_pieces(graph: Graph) -> list[Piece]:
    """Return a piece for each node that is sent."""
    return [
        Piece(node.text.text, node.path, node.name, _ROLES.get(node.kind, Role.INSTRUCTIONS), node=node)
        for node in graph.nodes
        if node.state is State.SENT
    ]


def strings(value: object) -> Iterator[str]:
    """Yield every string in a JSON value, except keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from strings(item)


def _copy_folder(source: str, target: str, without: Sequence[str], keep_links: bool, above: tuple[str, ...]) -> None:
    """Copy a folder. `shutil.copytree` fails on link loops and FIFOs, and keeps modes that stop the clean-up."""
    real = os.path.realpath(source)
    if real in above:
        return
    os.makedirs(target, exist_ok=True)
    for name in os.listdir(source):
        if name in without:
            continue
        path = f"{source}/{name}"
        if os.path.islink(path) and keep_links:
            os.symlink(os.readlink(path), f"{target}/{name}")
        elif os.path.isdir(path):
            _copy_folder(path, f"{target}/{name}", without, keep_links, (*above, real))
        elif os.path.isfile(path):
            shutil.copyfile(path, f"{target}/{name}")
