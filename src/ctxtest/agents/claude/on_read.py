"""What reading a file adds: nested instruction files, and the rules whose `paths` match."""

from collections.abc import Iterable, Iterator, Sequence

from ctxtest.agents.claude.agents_md import (
    AGENTS_MD_NAMES,
    ArrivingFiles,
    Hiders,
    ModeChoice,
    load_agents_md,
    skipped_file,
)
from ctxtest.agents.claude.binary_files import is_refused
from ctxtest.agents.claude.import_walk import ImportWalk, Outside, Provenance, Session
from ctxtest.agents.claude.instructions import StartUp, find_passed_over, folders_with
from ctxtest.agents.claude.rules import RuleFolder, load_rules, managed_rules, project_rules, trigger_of, user_rules
from ctxtest.agents.claude.settings import load_settings
from ctxtest.agents.claude.sources import Source, length_that_fits
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import cannot_read
from ctxtest.files import paths
from ctxtest.files.project import Project, cached, cached_map
from ctxtest.files.tree import Unreadable
from ctxtest.formats.javascript import utf16_length
from ctxtest.graph import Cause, Gap, Reason, Scope, State

_MAX_CHARACTERS = 150_000
_MAX_AGENTS_MD_CHARACTERS = 100_000
_PREVIEW_CHARACTERS = 2_000
_CLAUDE_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")

_MATCHES_PATHS = Reason(Cause.TOUCHED, "Claude Code loads it on reading a file that matches its `paths`.")
_IN_WORKTREE_FOLDER = Reason(
    Cause.NOT_SEARCHED,
    "Reading a file never loads the instructions of a `.claude/worktrees/NAME` folder.",
    "Start Claude Code in that folder.",
)


def after_reads(session: Session, start: StartUp, held: list[Source]) -> list[Source]:
    """Return what reading the files in `launch.touching` adds to `held`, which is the start as the reader has it.

    A nested AGENTS.md leaves out what the main conversation has, even for a subagent (claude-sub-omit-agents-md).
    """
    project = session.project
    found: list[Source] = []
    for path in map(paths.normalize, session.launch.touching):
        if not _triggers_loading(session, path):
            continue
        folders = paths.upwards(paths.parent(path), session.cwd)[::-1]
        below_start = folders[1:]
        found += _claude_files_on_read(session, below_start, path)
        if project.tree.is_file(path):
            found += _agents_files_on_read(session, start, below_start, path)
    return _only_new(session, held, found)


def all_reachable(session: Session, start: StartUp, folders: Sequence[str], held: list[Source]) -> list[Source]:
    """Return what any read could add to `held`, with all that would be sent as CONDITIONAL."""
    project = session.project
    # Reading a file in `.claude` makes that a nested folder too.
    own_folders = (paths.join(folder, ".claude") for folder in (session.cwd, *folders))
    nested = sorted({*folders, *filter(project.tree.is_folder, own_folders)} - {session.cwd})
    claude_files, gaps = _reachable_claude_files(project, session.cwd, tuple(nested))
    session.gaps += gaps
    found = claude_files + _agents_files_on_read(session, start, nested, None)
    new = _only_new(session, held, found)
    return cached_map(project, _conditional, new)


@cached
def _reachable_claude_files(project: Project, cwd: str, nested: tuple[str, ...]) -> tuple[list[Source], list[Gap]]:
    """Return the CLAUDE files and rules that any read could load, and their gaps. No approval changes them."""
    launch = Launch(project, cwd)
    session = Session(launch, load_settings(launch))
    return _claude_files_on_read(session, nested, None), session.gaps


def _conditional(project: Project, source: Source) -> Source:
    return source.with_reason(source.node.reason, State.CONDITIONAL) if source.is_sent else source


@cached
def needs_read_below(project: Project, folder: str) -> Reason:
    """Return the reason for an instruction file of `folder`, which is below the start folder."""
    name = project.display_path(folder)
    why = f"Claude Code loads it only once it reads a file in {name}/."
    fix = f"To have the text from the start, start in {name} or move the text up."
    return Reason(Cause.NEEDS_TOUCH, why, fix)


def _loaded_by_read(project: Project, path: str) -> Reason:
    return Reason(Cause.TOUCHED, f"Claude Code loads it on reading {project.display_path(path)}.")


def _reason_below(project: Project, folder: str, read: str | None) -> Reason:
    return _loaded_by_read(project, read) if read else needs_read_below(project, folder)


def _triggers_loading(session: Session, path: str) -> bool:
    """Return whether a read is allowed, and is inside the start folder both as written and with links resolved."""
    for name in (path, session.project.tree.resolve(path)):
        if name == session.cwd or not paths.is_inside(name, session.cwd):
            return False
    return not is_refused(path) and session.screen.denial(path) is None


def _only_new(session: Session, held: list[Source], found: list[Source]) -> list[Source]:
    """Return `found` without what the start already sent, and with each later copy of a file withheld."""
    off = session.settings.switch("CLAUDE_CODE_DISABLE_ATTACHMENTS")
    if off:
        found = [source.switched_off(off) for source in found]
    first_paths = {source.sent_as: source.node.path for source in held if source.is_sent}
    sent_at_start = set(first_paths.values())
    new = []
    for source in found:
        if source.node.path in sent_at_start:
            continue
        if source.is_sent:
            first = first_paths.setdefault(source.sent_as, source.node.path)
            if first != source.node.path:
                source = source.duplicate_of(session.project, first)
        new.append(source)
    return ArrivingFiles(session.project, [*held, *found]).excused(new)


def _claude_files_on_read(session: Session, folders: Sequence[str], read: str | None) -> list[Source]:
    """Return the CLAUDE files and rules that reading the file `read` loads, from `folders` and from the chain.

    With None for `read`, the walk is exhaustive, every pattern is taken to match, and each reason is the condition.
    """
    walk = ImportWalk(session, exhaustive=read is None)
    found = _scoped_rules(walk, managed_rules(session), Scope.MANAGED, read)
    found += _scoped_rules(walk, user_rules(session), Scope.USER, read)
    for folder in folders:
        found += walk.shared(_nested_folder, folder, read)
    passed_over = find_passed_over(session)
    for folder in folders_with(session, (".claude/rules",)):
        if not passed_over.why(folder, ".claude/rules"):
            found += _scoped_rules(walk, project_rules(folder), Scope.PROJECT, read)
    return found


def _cut_if_long(project: Project, source: Source) -> Source:
    text = source.node.text.text
    if utf16_length(text) <= _MAX_CHARACTERS:
        return source
    limit = f"the first {_MAX_CHARACTERS:,} characters of a file that loads on a read"
    return source.cut(project, length_that_fits(text, _MAX_CHARACTERS), limit)


def _nested_folder(walk: ImportWalk, folder: str, read: str | None) -> list[Source]:
    project = walk.project
    files = [paths.join(folder, name) for name in _CLAUDE_NAMES]
    found: list[Source] = []
    if paths.parent(folder).endswith("/.claude/worktrees"):
        for path in files:
            found += skipped_file(walk, path, Scope.NESTED, _IN_WORKTREE_FOLDER)
        return found
    reason = _reason_below(project, folder, read)
    provenance = Provenance(Scope.NESTED, reason, Outside.NEVER)
    for path in files:
        found += walk.file(path, provenance)
    rules = list(load_rules(walk, project_rules(folder), provenance))
    found += [source for source in rules if not (source.is_sent and trigger_of(project, source.real))]
    found = [*_all_because(found, reason), *_by_their_paths(project, rules, folder, read)]
    return [_cut_if_long(project, source) for source in found]


def _scoped_rules(walk: ImportWalk, folder: RuleFolder, scope: Scope, read: str | None) -> list[Source]:
    outside = Outside.ALWAYS if scope is Scope.USER else Outside.NEVER
    rules = load_rules(walk, folder, Provenance(scope, _MATCHES_PATHS, outside))
    return [_cut_if_long(walk.project, source) for source in _by_their_paths(walk.project, rules, folder.base, read)]


def _by_their_paths(project: Project, rules: Iterable[Source], base: str, read: str | None) -> Iterator[Source]:
    """Yield each of the rules that has `paths`: sent if they match `read`, and otherwise still waiting."""
    for source in rules:
        trigger = trigger_of(project, source.real) if source.is_sent else None
        if trigger is None:
            continue
        if read is None:
            yield source.with_reason(trigger.reason)
        elif trigger.patterns.past_our_limits:
            error = Unreadable(f"a pattern in its `paths` {trigger.patterns.past_our_limits}")
            yield source.withheld(cannot_read(project, source.real, error))
        elif trigger.patterns.matches(read, base):
            yield source.with_reason(_loaded_by_read(project, read)._replace(place=trigger.place))
        else:
            yield source.withheld(trigger.reason)


def _all_because(sources: Iterable[Source], reason: Reason) -> list[Source]:
    """Return the sources with `reason` for each that is sent: an import arrives for the same reason as its importer."""
    return [source.with_reason(reason) if source.is_sent else source for source in sources]


def _agents_files_on_read(session: Session, start: StartUp, folders: Sequence[str], read: str | None) -> list[Source]:
    """Return the AGENTS.md files that a read loads from nested folders, without copies of other files."""
    project = session.project
    at_start = ArrivingFiles(project, start.sources)
    walk = ImportWalk(session)
    found: list[Source] = []
    for folder in folders:
        sources = walk.shared(_agents_files_in, folder, read, start.choice, start.hider)
        if any(source.is_sent for source in sources):
            beside = ArrivingFiles(project, walk.shared(_claude_files_in, folder, read))
            sources = [_preview_if_long(project, beside.drop_copy(at_start.drop_copy(source))) for source in sources]
        found += sources
    return found


def _agents_files_in(
    walk: ImportWalk, folder: str, read: str | None, choice: ModeChoice, hider_at_start: str | None
) -> list[Source]:
    """Return the AGENTS.md files of a nested folder. A CLAUDE file there hides only those of its own folder."""
    project = walk.project
    files = [paths.join(folder, name) for name in AGENTS_MD_NAMES]
    if not any(project.tree.exists(path) or project.tree.is_link(path) for path in files):
        return []
    claude_files = _claude_files_in(walk, folder, read)
    hiders = Hiders([source.node.path for source in claude_files if source.is_sent and not source.node.imported_by])
    agents_walk = walk.afresh()
    found: list[Source] = []
    for path in files:
        found += load_agents_md(agents_walk, path, Scope.NESTED, choice, hiders.of(path) or hider_at_start)
    return _all_because(found, _reason_below(project, folder, read))


def _claude_files_in(walk: ImportWalk, folder: str, read: str | None) -> list[Source]:
    """Return the CLAUDE files of a nested folder, as if nothing had loaded before them."""
    provenance = Provenance(Scope.NESTED, _reason_below(walk.project, folder, read), Outside.NEVER)
    alone = walk.afresh()
    return [source for name in _CLAUDE_NAMES for source in alone.file(paths.join(folder, name), provenance)]


def _preview_if_long(project: Project, source: Source) -> Source:
    text = source.node.text.text
    heading_length = utf16_length(f"Contents of {source.node.path}:\n\n")
    if heading_length + utf16_length(text) <= _MAX_AGENTS_MD_CHARACTERS:
        return source
    limit = f"a preview of a nested AGENTS.md that has more than {_MAX_AGENTS_MD_CHARACTERS:,} characters"
    return source.cut(project, length_that_fits(text, max(_PREVIEW_CHARACTERS - heading_length, 0)), limit)
