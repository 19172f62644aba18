"""What reading a file adds: nested instruction files, and the rules whose `paths` match."""

from collections.abc import Iterable, Iterator, Sequence

from ctxtest.agents.claude import agents_md, reasons
from ctxtest.agents.claude.agents_md import Loaded, load_agents_md, unloaded
from ctxtest.agents.claude.excerpts import fitting
from ctxtest.agents.claude.measures import units
from ctxtest.agents.claude.rules import RuleFolder, load_rules, project_rules, trigger_of
from ctxtest.agents.claude.sources import Source
from ctxtest.agents.claude.startup import CLAUDE_NAMES, Start, chain, managed_rules, passed_over, user_rules
from ctxtest.agents.claude.walk import Origin, Outside, Session, Walk
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.graph import Reason, Scope, State

_MAX_CHARACTERS = 150_000
_MAX_AGENTS_MD = 100_000
_PREVIEW = 2_000


def after_touching(session: Session, start: Start) -> list[Source]:
    found: list[Source] = []
    at_start = Loaded(session.project, start.sources)
    for written in session.launch.touching:
        path = paths.normalize(written)
        if not _triggers(session, path):
            continue
        folders = paths.upwards(paths.parent(path), session.cwd)[-2::-1]
        reason = reasons.touched(session.project, path)
        found += _claude_files(Walk(session), folders, path)
        for folder in folders if session.project.tree.is_file(path) else ():
            found += _agents_files(session, start, at_start, folder, reason)
    return _new(session, start, found)


def all_reachable(session: Session, start: Start, folders: Sequence[str]) -> list[Source]:
    """What any read could add. A file in `.claude` makes that a nested folder too."""
    project, at_start = session.project, Loaded(session.project, start.sources)
    inner = filter(project.tree.is_folder, (paths.join(folder, ".claude") for folder in (session.cwd, *folders)))
    folders = sorted({*folders, *inner} - {session.cwd})
    found = list(_claude_files(Walk(session, exhaustive=True), folders, None))
    for folder in folders:
        found += _agents_files(session, start, at_start, folder, reasons.needs_touch_below(project, folder))
    new = _new(session, start, found)
    return [source.with_reason(source.node.reason, State.CONDITIONAL) if source.is_sent else source for source in new]


def _triggers(session: Session, path: str) -> bool:
    names = (path, session.project.tree.resolve(path))
    return all(
        name != session.cwd and paths.is_inside(name, session.cwd) for name in names
    ) and not session.screen.denial(path)


def _new(session: Session, start: Start, found: list[Source]) -> list[Source]:
    if off := session.settings.switch("CLAUDE_CODE_DISABLE_ATTACHMENTS"):
        found = [source.switched_off(off) for source in found]
    sent = {source.sent_as: source.node.path for source in start.sources if source.is_sent}
    sent_paths, loaded, new = set(sent.values()), Loaded(session.project, [*start.sources, *found]), []
    for source in found:
        if source.node.path in sent_paths:
            continue
        if source.is_sent and (first := sent.setdefault(source.sent_as, source.node.path)) != source.node.path:
            source = source.withheld(reasons.duplicate(session.project, first))
        new.append(loaded.excuse(source))
    return new


def _claude_files(walk: Walk, folders: Sequence[str], touched: str | None) -> Iterator[Source]:
    """With None for `touched`, every pattern is taken to match, and each reason is the condition."""
    session = walk.session
    found = _scoped_rules(walk, managed_rules(session), Scope.MANAGED, touched)
    found += _scoped_rules(walk, user_rules(session), Scope.USER, touched)
    for folder in folders:
        found += _nested_folder(walk, folder, touched)
    for folder in chain(session):
        if not passed_over(session, folder, ".claude/rules"):
            found += _scoped_rules(walk, project_rules(folder), Scope.PROJECT, touched)
    limit = f"the first {_MAX_CHARACTERS:,} characters of a file that loads on a read"
    return (source.cut(session.project, fitting(source.node.text.text, _MAX_CHARACTERS), limit) for source in found)


def _nested_folder(walk: Walk, folder: str, touched: str | None) -> list[Source]:
    session, project = walk.session, walk.session.project
    files = [paths.join(folder, name) for name in CLAUDE_NAMES]
    if paths.parent(folder).endswith("/.claude/worktrees"):
        skipped = (source for path in files for source in unloaded(session, path, Scope.NESTED))
        return [source.switched_off(reasons.IN_WORKTREE_FOLDER) for source in skipped]
    reason = reasons.touched(project, touched) if touched else reasons.needs_touch_below(project, folder)
    origin = Origin(Scope.NESTED, reason, Outside.NEVER)
    found = [source for path in files for source in walk.file(path, origin)]
    rules = load_rules(walk, project_rules(folder), origin)
    found += [source for source in rules if not _is_scoped(project, source)]
    return [*_because(found, reason), *_matching(project, rules, folder, touched)]


def _scoped_rules(walk: Walk, folder: RuleFolder, scope: Scope, touched: str | None) -> list[Source]:
    origin = Origin(scope, reasons.ON_CHAIN, Outside.ALWAYS if scope is Scope.USER else Outside.NEVER)
    return list(_matching(walk.session.project, load_rules(walk, folder, origin), folder.base, touched))


def _is_scoped(project: Project, source: Source) -> bool:
    return source.is_sent and trigger_of(project, source.real) is not None


def _matching(project: Project, rules: list[Source], base: str, touched: str | None) -> Iterator[Source]:
    for source in rules:
        if not source.is_sent or not (trigger := trigger_of(project, source.real)):
            continue
        if touched is None:
            yield source.with_reason(trigger.reason)
        elif trigger.patterns.matches(touched, base):
            yield source.with_reason(reasons.touched(project, touched)._replace(place=trigger.place))
        else:
            yield source.withheld(trigger.reason)


def _because(sources: Iterable[Source], reason: Reason) -> Iterator[Source]:
    """An import arrives for the same reason as the file that imports it."""
    return (source.with_reason(reason) if source.is_sent else source for source in sources)


def _agents_files(session: Session, start: Start, at_start: Loaded, folder: str, reason: Reason) -> list[Source]:
    """Below the start folder, a CLAUDE file hides only the AGENTS.md of its own folder."""
    project, names = session.project, [paths.join(folder, name) for name in agents_md.NAMES]
    if not any(project.tree.exists(path) or project.tree.is_link(path) for path in names):
        return []
    own_walk, origin = Walk(session), Origin(Scope.NESTED, reason, Outside.NEVER)
    own = [source for name in CLAUDE_NAMES for source in own_walk.file(paths.join(folder, name), origin)]
    hiders = [source.node.path for source in own if source.is_sent and not source.node.imported_by] + start.hiders
    walk, beside = Walk(session), Loaded(project, own)
    found = (source for path in names for source in load_agents_md(walk, path, Scope.NESTED, start.choice, hiders))
    return [_previewed(project, beside.drop_copy(at_start.drop_copy(source))) for source in _because(found, reason)]


def _previewed(project: Project, source: Source) -> Source:
    header, text = f"Contents of {source.node.path}:\n\n", source.node.text.text
    if units(header) + units(text) <= _MAX_AGENTS_MD:
        return source
    limit = f"a preview of a nested AGENTS.md that has more than {_MAX_AGENTS_MD:,} characters"
    return source.cut(project, fitting(text, max(_PREVIEW - units(header), 0)), limit)
