"""What loads at start-up: managed files, the user's, each folder from the top down to the start folder, then memory."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.claude import agents_md, reasons
from ctxtest.agents.claude.agents_md import Choice, Loaded, Mode, choose_mode, load_agents_md, unloaded
from ctxtest.agents.claude.memory import load_memory
from ctxtest.agents.claude.rule_problems import escaped_import_problem, scoped_rule_problems, unscoped_rule_problems
from ctxtest.agents.claude.rules import RuleFolder, Trigger, load_rules, project_rules, trigger_of
from ctxtest.agents.claude.sources import Source
from ctxtest.agents.claude.walk import Origin, Outside, Session, Walk
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Excerpt, Gap, Kind, Node, Problem, Reason, Scope, State

CLAUDE_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")

MANAGED = Origin(Scope.MANAGED, reasons.MANAGED, Outside.IF_APPROVED)
USER = Origin(Scope.USER, reasons.USER, Outside.ALWAYS)
PROJECT = Origin(Scope.PROJECT, reasons.ON_CHAIN, Outside.IF_APPROVED)


class Start(NamedTuple):
    sources: list[Source]
    choice: Choice
    hiders: list[str]
    """The CLAUDE files that turn off the AGENTS.md fallback everywhere."""


def start_up(session: Session) -> Start:
    project, walk = session.project, Walk(session)
    choice, folders = choose_mode(project, session.settings), chain(session)
    first = [*_managed(walk), *_user(walk)]
    claude_files = [*first, *(source for folder in folders for source in _chain_folder(walk, folder))]
    hiders = _hiders(session, claude_files)
    loaded, agents_walk, sources = Loaded(project, claude_files), Walk(session), list(claude_files)
    for folder in folders:
        if agents_files := list(_agents_files(agents_walk, folder, choice, hiders)):
            at = _first_below(sources, folder)
            sources[at:at] = [loaded.excuse(loaded.drop_copy(source)) for source in agents_files]
    if choice.mode is Mode.MANAGED_ONLY and choice.off:
        sources = [_unless_managed(source, choice.off) for source in sources]
    if choice.mode is Mode.FALLBACK and not hiders:
        session.gaps += _possible_hiders(sources, session.cwd)
    return Start([*sources, *load_memory(project, session.settings)], choice, hiders)


def chain(session: Session) -> list[str]:
    return session.project.machine.upwards(session.cwd)[::-1]


def managed_rules(session: Session) -> RuleFolder:
    return RuleFolder(session.settings.managed_dir, ".claude/rules", session.cwd)


def user_rules(session: Session) -> RuleFolder:
    return RuleFolder(session.settings.config_dir, "rules", session.cwd)


def passed_over(session: Session, folder: str, name: str) -> Reason | None:
    """Why a folder of the chain does not supply `name`."""
    checkout, home = session.settings.checkout, session.project.machine.home
    if checkout.main and checkout.git_root and name != "CLAUDE.local.md":
        is_nested = paths.is_inside(checkout.git_root, checkout.main)
        if is_nested and paths.is_inside(folder, checkout.main) and not paths.is_inside(folder, checkout.git_root):
            return reasons.ABOVE_WORKTREE
    is_replaced = folder == home != session.cwd and session.settings.config_dir != paths.join(home, ".claude")
    return reasons.OTHER_CONFIG_DIR if is_replaced and name.startswith(".claude/") else None


def _managed(walk: Walk) -> Iterator[Source]:
    settings = walk.session.settings
    yield from walk.file(paths.join(settings.managed_dir, "CLAUDE.md"), MANAGED)
    if (setting := settings.value("claudeMd", scopes=[Scope.MANAGED])) and setting.value.strip():
        path, line = setting.layer.path, setting.place.line or 1
        marks = ((0, line), *((at + 1, line) for at, character in enumerate(setting.value) if character == "\n"))
        reason = reasons.MANAGED_TEXT._replace(place=setting.place)
        yield Source(
            Node(path, Kind.CONFIG_TEXT, Scope.MANAGED, State.SENT, reason, Excerpt(setting.value, marks)), path
        )
    yield from _rules(walk, managed_rules(walk.session), MANAGED)


def _user(walk: Walk) -> Iterator[Source]:
    yield from walk.file(paths.join(walk.session.settings.config_dir, "CLAUDE.md"), USER)
    yield from _rules(walk, user_rules(walk.session), USER)


def _chain_folder(walk: Walk, folder: str) -> Iterator[Source]:
    session = walk.session
    for name in ("CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules", "CLAUDE.local.md"):
        skipped, path = passed_over(session, folder, name), paths.join(folder, name)
        if name == ".claude/rules":
            yield from () if skipped else _rules(walk, project_rules(folder), PROJECT)
        elif skipped:
            yield from (source.switched_off(skipped) for source in unloaded(session, path, Scope.PROJECT))
        else:
            yield from walk.file(path, PROJECT)


def _agents_files(walk: Walk, folder: str, choice: Choice, hiders: list[str]) -> Iterator[Source]:
    for name in agents_md.NAMES:
        skipped = passed_over(walk.session, folder, name)
        here = choice._replace(off=skipped) if skipped else choice
        yield from load_agents_md(walk, paths.join(folder, name), Scope.PROJECT, here, hiders)


def _first_below(sources: list[Source], folder: str) -> int:
    """An AGENTS.md goes before the first file of a deeper folder. An import belongs where its importer does."""
    names = {source.node.path: source.sent_as for source in sources}
    owners: dict[str, str] = {}
    for at, source in enumerate(sources):
        if source.is_sent and source.node.scope is Scope.PROJECT:
            root = source.node.imported_by.path if source.node.imported_by else source.node.path
            owner = owners[source.node.path] = owners.get(root) or _owner(names.get(root, root))
            if owner != folder and paths.is_inside(owner, folder):
                return at
    return len(sources)


def _owner(path: str) -> str:
    return path.rpartition("/.claude/")[0] or paths.parent(path)


def _rules(walk: Walk, folder: RuleFolder, origin: Origin) -> Iterator[Source]:
    project, base = walk.session.project, folder.base if origin.scope is Scope.PROJECT else None
    for source in load_rules(walk, folder, origin):
        if source.node.state is State.IGNORED and not source.loss:
            yield source
        elif trigger := trigger_of(project, source.real):
            yield _waiting(project, source, base, trigger)
        elif source.is_sent:
            yield source._replace(problems=source.problems + _lost_scope(project, source))
        else:
            yield source


def _waiting(project: Project, source: Source, base: str | None, trigger: Trigger) -> Source:
    if source.is_outside:
        loss = source.loss and source.loss._replace(
            message=f"{project.display_path(source.real)} has `paths`, "
            f"so Claude Code never loads it from a start folder that "
            "does not hold it, even once external imports are approved.",
            fix=reasons.OUTSIDE_ON_TOUCH.fix or "",
        )
        return source.withheld(reasons.OUTSIDE_ON_TOUCH)._replace(loss=loss)
    if not source.is_sent:
        return source
    return source.withheld(trigger.reason)._replace(
        problems=source.problems + scoped_rule_problems(project, trigger, base)
    )


def _lost_scope(project: Project, source: Source) -> tuple[Problem, ...]:
    place = source.node.imported_by
    if place is None:
        return unscoped_rule_problems(project, source.real)
    importer = project.tree.resolve(place.path)
    if not trigger_of(project, importer):
        return ()
    return (escaped_import_problem(project, source.node.path, place._replace(path=importer)),)


def _hiders(session: Session, sources: list[Source]) -> list[str]:
    """A chain file counts even when its text came earlier, under another name, unless it links to the user's."""
    sent = {source.real for source in sources if source.is_sent}
    user_file = paths.join(session.settings.config_dir, "CLAUDE.md")
    return [
        source.node.path
        for source in sources
        if _could_hide(source, session.cwd) and source.node.path != user_file and source.real in sent
        if source.is_sent or (source.node.reason.cause is Cause.DUPLICATE and source.real != user_file)
    ]


def _could_hide(source: Source, cwd: str) -> bool:
    """A rule counts if it is really named CLAUDE.md and belongs to a folder of the chain."""
    node = source.node
    if node.kind is Kind.RULE and source.real.endswith("/CLAUDE.md"):
        return node.scope is Scope.PROJECT and paths.is_inside(cwd, _owner(source.real))
    return node.scope is Scope.PROJECT and node.kind is Kind.INSTRUCTION


def _possible_hiders(sources: list[Source], cwd: str) -> list[Gap]:
    if not any(source.is_sent and source.node.reason is reasons.FALLBACK for source in sources):
        return []
    unreadable = (
        source.node for source in sources if source.node.state is State.UNREADABLE and _could_hide(source, cwd)
    )
    return [
        Gap(node.reason, instructions=True, removes=True) for node in unreadable if "CLAUDE" in paths.name_of(node.path)
    ]


def _unless_managed(source: Source, off: Reason) -> Source:
    is_spared = source.node.scope is Scope.MANAGED or source.node.reason.cause is Cause.NEEDS_TOUCH
    return source if is_spared else source.switched_off(off)
