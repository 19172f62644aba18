"""What loads at start-up: managed files, the user's, each folder from the top down to the start folder, then memory."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.claude.agents_md import (
    AGENTS_MD_NAMES,
    AS_FALLBACK,
    ArrivingFiles,
    Hiders,
    Mode,
    ModeChoice,
    choose_mode,
    load_agents_md,
    skipped_file,
)
from ctxtest.agents.claude.import_walk import ImportWalk, Outside, Provenance, Session
from ctxtest.agents.claude.memory import load_memory
from ctxtest.agents.claude.rules import managed_rules, project_rules, rules_at_start, user_rules, with_defeated_scope
from ctxtest.agents.claude.settings import Setting
from ctxtest.agents.claude.sources import Source
from ctxtest.agents.kit.upwards import holding
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Cause, Excerpt, Gap, Kind, Node, Reason, Scope, State

_RULES = ".claude/rules"
_CLAUDE_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", _RULES, "CLAUDE.local.md")
"""In the order in which they load."""

_MANAGED = Provenance(
    Scope.MANAGED, Reason(Cause.DISCOVERED, "Claude Code loads managed instructions at start-up."), Outside.IF_APPROVED
)
_USER = Provenance(
    Scope.USER, Reason(Cause.DISCOVERED, "Claude Code loads the user's instructions at start-up."), Outside.ALWAYS
)
_PROJECT = Provenance(
    Scope.PROJECT,
    Reason(Cause.DISCOVERED, "Claude Code loads it at start-up, from the start folder or a folder above it."),
    Outside.IF_APPROVED,
)
_ABOVE_WORKTREE = Reason(
    Cause.NOT_SEARCHED,
    "It belongs to the main checkout, and Claude Code starts in a worktree inside that checkout.",
    "Put it in the worktree too.",
)
_OTHER_CONFIG_DIR = Reason(
    Cause.NOT_SEARCHED,
    "CLAUDE_CONFIG_DIR names another folder, so Claude Code skips ~/.claude.",
    "Move the file to that folder, or unset CLAUDE_CONFIG_DIR.",
)


class StartUp(NamedTuple):
    """The instructions of a launch before any read."""

    sources: list[Source]
    choice: ModeChoice
    hider: str | None
    """The first CLAUDE file that turns off the AGENTS.md fallback everywhere."""


def start_up(session: Session) -> StartUp:
    """Return what Claude Code has when it starts, in the order in which it is sent."""
    project = session.project
    choice = choose_mode(project, session.settings)
    passed_over = find_passed_over(session)

    walk = ImportWalk(session)
    sources = [*_managed_files(session, walk), *_user_files(session, walk)]
    for folder in folders_with(session, _CLAUDE_NAMES):
        sources += walk.shared(_claude_files, folder, passed_over)
    hiders = Hiders(_hiders(session, sources))

    claude_files = ArrivingFiles(project, sources)
    agents_files = _agents_files(session, passed_over, choice, hiders)
    if choice.off or (choice.mode is Mode.FALLBACK and hiders.first):  # None of them is sent.
        sources += claude_files.excused([source for found in agents_files.values() for source in found])
    else:
        order = _SendingOrder(sources)
        for folder, found in agents_files.items():
            order.insert(folder, [claude_files.drop_copy(source) for source in found])

    if choice.mode is Mode.MANAGED_ONLY and choice.off:
        sources = [_off_unless_managed(source, choice.off) for source in sources]
    if choice.mode is Mode.FALLBACK and not hiders.first:
        session.gaps += _possible_hiders(sources, session.cwd)
    return StartUp([*sources, *load_memory(project, session.settings)], choice, hiders.first)


def folders_with(session: Session, names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the folders that may hold one of `names`, from the top of the file system down to the start folder."""
    return holding(session.project, session.project.machine.upwards(session.cwd), names)[::-1]


class PassedOver(NamedTuple):
    """The folders above the start folder of which Claude Code skips some files. Most starts have none."""

    worktree_in_main: tuple[str, str] | None
    """The worktree that holds the start folder, and the main checkout around it."""
    home: str | None
    """The home folder, if its `.claude` is not the config folder."""

    def why(self, folder: str, name: str) -> Reason | None:
        """Return why a folder of the chain does not supply the file or folder `name`, or None if it does."""
        if self.worktree_in_main and name != "CLAUDE.local.md":
            worktree, main = self.worktree_in_main
            if paths.is_inside(folder, main) and not paths.is_inside(folder, worktree):
                return _ABOVE_WORKTREE
        return _OTHER_CONFIG_DIR if folder == self.home and name.startswith(".claude/") else None


def find_passed_over(session: Session) -> PassedOver:
    """Return what this start skips of the folders above it."""
    git_root, main, _ = session.settings.checkout
    worktree_in_main = (git_root, main) if main and git_root and paths.is_inside(git_root, main) else None
    home = session.project.machine.home
    is_moved = session.settings.config_dir != paths.join(home, ".claude")
    return PassedOver(worktree_in_main, home if is_moved and home != session.cwd else None)


def _managed_files(session: Session, walk: ImportWalk) -> Iterator[Source]:
    settings = session.settings
    yield from walk.file(paths.join(settings.managed_dir, "CLAUDE.md"), _MANAGED)
    setting = settings.value("claudeMd", scopes=[Scope.MANAGED])
    if setting and setting.value.strip():
        yield _managed_text(setting)
    yield from rules_at_start(walk, managed_rules(session), _MANAGED)


def _managed_text(setting: Setting) -> Source:
    place = setting.place
    # JSON keeps the whole string on one line, so every line of the text is marked with that one.
    line_starts = [0, *(index + 1 for index, character in enumerate(setting.value) if character == "\n")]
    text = Excerpt(setting.value, tuple((start, place.line or 1) for start in line_starts))
    reason = Reason(Cause.CONFIGURED, "The managed setting `claudeMd` holds this text.", place=place)
    return Source(Node(place.path, Kind.CONFIG_TEXT, Scope.MANAGED, State.SENT, reason, text), place.path)


def _user_files(session: Session, walk: ImportWalk) -> Iterator[Source]:
    for source in walk.file(paths.join(session.settings.config_dir, "CLAUDE.md"), _USER):
        yield with_defeated_scope(walk.project, source)
    yield from rules_at_start(walk, user_rules(session), _USER)


@cached
def _present_names(project: Project, folder: str, names: tuple[str, ...]) -> list[str]:
    """Return those of `names` that may be in `folder`. Each start folder below it asks the same."""
    return [name for name in names if project.tree.is_present(paths.join(folder, name))]


def _claude_files(walk: ImportWalk, folder: str, passed_over: PassedOver) -> Iterator[Source]:
    for name in _present_names(walk.project, folder, _CLAUDE_NAMES):
        skipped = passed_over.why(folder, name)
        if name != _RULES:
            yield from _claude_file(walk, paths.join(folder, name), skipped)
        elif not skipped:
            yield from rules_at_start(walk, project_rules(folder), _PROJECT)


def _claude_file(walk: ImportWalk, path: str, skipped: Reason | None) -> list[Source]:
    if skipped:
        return skipped_file(walk, path, Scope.PROJECT, skipped)
    return [with_defeated_scope(walk.project, source) for source in walk.file(path, _PROJECT)]


def _agents_files(
    session: Session, passed_over: PassedOver, choice: ModeChoice, hiders: Hiders
) -> dict[str, list[Source]]:
    """Return the AGENTS.md files of each folder with their imports, from the top down."""
    walk = ImportWalk(session)
    by_folder: dict[str, list[Source]] = {}
    for folder in folders_with(session, AGENTS_MD_NAMES):
        found = by_folder[folder] = []
        for name in _present_names(session.project, folder, AGENTS_MD_NAMES):
            path = paths.join(folder, name)
            found += walk.shared(_agents_file, path, passed_over.why(folder, name), choice, hiders.of(path))
    return by_folder


def _agents_file(
    walk: ImportWalk, path: str, skipped: Reason | None, choice: ModeChoice, hider: str | None
) -> list[Source]:
    if skipped:
        return skipped_file(walk, path, Scope.PROJECT, skipped)
    sources = load_agents_md(walk, path, Scope.PROJECT, choice, hider)
    return [with_defeated_scope(walk.project, source) for source in sources]


class _SendingOrder:
    """Puts each AGENTS.md into `sources`, before the first sent file of a folder below its own.

    The folders come from the top down, so each search goes on from where the last one ended.
    """

    def __init__(self, sources: list[Source]) -> None:
        self._sources = sources
        self._sent_as = {source.node.path: source.sent_as for source in sources}
        self._owners: dict[str, str] = {}
        self._position = 0

    def insert(self, folder: str, agents_files: list[Source]) -> None:
        """Insert the AGENTS.md files of `folder`, with their imports."""
        below = paths.join(folder, "")
        while self._position < len(self._sources):
            source = self._sources[self._position]
            if source.is_sent and source.node.scope is Scope.PROJECT:
                owner = self._owner_of(source.node)
                if owner != folder and owner.startswith(below):
                    break
                self._owners[source.node.path] = owner
            self._position += 1
        self._sources[self._position : self._position] = agents_files

    def _owner_of(self, node: Node) -> str:
        """Return the folder that a file belongs to. An import belongs to the same as the file that imports it."""
        importer = node.imported_by.path if node.imported_by else node.path
        return self._owners.get(importer) or _owner(self._sent_as.get(importer, importer))


def _owner(path: str) -> str:
    """Return the folder that holds a file, or that holds the `.claude` around it."""
    return path.rpartition("/.claude/")[0] or paths.parent(path)


def _hiders(session: Session, sources: list[Source]) -> list[str]:
    """Return the CLAUDE files of the chain that load.

    One counts even when its text came earlier under another name, unless it links to the user's file.
    """
    sent = {source.real for source in sources if source.is_sent}
    user_file = paths.join(session.settings.config_dir, "CLAUDE.md")
    hiders = []
    for source in sources:
        if not _could_hide(source, session.cwd) or source.node.path == user_file or source.real not in sent:
            continue
        came_earlier = source.node.reason.cause is Cause.DUPLICATE and source.real != user_file
        if source.is_sent or came_earlier:
            hiders.append(source.node.path)
    return hiders


def _could_hide(source: Source, cwd: str) -> bool:
    """Return whether a file is of a kind that hides AGENTS.md. A rule of the chain is, if really named CLAUDE.md."""
    if source.node.scope is not Scope.PROJECT:
        return False
    if source.node.kind is Kind.RULE and source.real.endswith("/CLAUDE.md"):
        return paths.is_inside(cwd, _owner(source.real))
    return source.node.kind is Kind.INSTRUCTION


def _possible_hiders(sources: list[Source], cwd: str) -> list[Gap]:
    """Return a gap for each CLAUDE file that we cannot read and that would hide an AGENTS.md which is sent."""
    if not any(source.is_sent and source.node.reason is AS_FALLBACK for source in sources):
        return []
    gaps = []
    for source in sources:
        node = source.node
        if node.state is State.UNREADABLE and _could_hide(source, cwd) and "CLAUDE" in paths.name_of(node.path):
            gaps.append(Gap(node.reason, instructions=True, removes=True))
    return gaps


def _off_unless_managed(source: Source, off: Reason) -> Source:
    is_spared = source.node.scope is Scope.MANAGED or source.node.reason.cause is Cause.NEEDS_TOUCH
    return source if is_spared else source.switched_off(off)
