"""Cursor: which folders give it what. The start folder stands for the folder that is opened."""

from collections.abc import Sequence

from ctxtest.agents.cursor import AGENT, RULES, SUBAGENT_FOLDERS
from ctxtest.agents.cursor.doubts import unless_in_doubt, without_rivals
from ctxtest.agents.cursor.files import read_listed, read_rule, read_whole
from ctxtest.agents.cursor.scopes import Reads
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.near_misses import misplaced, standard_near_miss, standard_why_unread
from ctxtest.agents.kit.nodes import as_conditional, combine, without_linked_repeats
from ctxtest.agents.kit.settings import consulted, hooks_and_servers
from ctxtest.agents.kit.skills import skills_below
from ctxtest.agents.kit.undocumented import in_doubt, not_stated, with_possible_imports
from ctxtest.agents.kit.walk import WalkRules, walk
from ctxtest.files import paths
from ctxtest.files.project import Project, cached, cached_map
from ctxtest.formats.json_file import JsonDialect, read_json
from ctxtest.graph import Cause, Graph, Kind, Node, Reason, Scope, State

CONFIGS = (".cursor/hooks.json", ".cursor/mcp.json")
_ROOT_FILES = ("AGENTS.md", "CLAUDE.md", ".cursorrules")
_NESTED_SKILLS = (".agents/skills", ".cursor/skills")
_WALK = WalkRules(skips_hidden=True)
_SKILL_WALK = WalkRules(skipped_names=(".git",))

_MOVE = f"Put the text into AGENTS.md, or into a rule in the root's {RULES}."
_UNLISTED_PLACE = not_stated(AGENT, "whether it reads a file of this kind in this place", _MOVE)
_ABOVE = not_stated(AGENT, "whether it reads anything above the opened folder", "Open the folder that holds the file.")
_NESTED_SCOPE = not_stated(AGENT, f"how a rule in a nested {RULES} loads, unless it is always applied", _MOVE)
_WAITS = Reason(Cause.NEEDS_TOUCH, "Cursor loads it only once it works with a file that it is for.", _MOVE)


def discover(launch: Launch) -> Graph:
    """Return what Cursor has after it starts and reads `launch.touching`."""
    return _discover(launch.project, launch.cwd, launch.touching)


@cached
def _discover(project: Project, cwd: str, touching: tuple[str, ...]) -> Graph:
    home = project.machine.home
    touched = [path for path in touching if paths.is_inside(path, cwd) and path != cwd]

    def reads(folder: str) -> Reads:
        return tuple(paths.relative(path, folder) for path in touched if paths.is_inside(path, folder))

    above = [folder for folder in project.machine.upwards(cwd)[1:] if folder != home]
    below = sorted({folder for path in touched for folder in paths.upwards(paths.parent(path), cwd)[:-1]})
    parts = [_opened(project, cwd, reads(cwd))]
    parts += [_nested(project, folder, reads(folder)) for folder in below]
    parts += [_above(project, folder, reads(folder)) for folder in above]
    if home != cwd:
        parts.append(_home(project, reads(cwd), is_above=paths.is_inside(cwd, home)))
    graph = without_rivals(project, unless_in_doubt(project, cwd, combine(parts)))
    graph = combine([with_possible_imports(project, AGENT, graph), _runtimes(project, cwd), _runtimes(project, home)])
    return without_linked_repeats(project, graph)


def reach(launch: Launch, folders: Sequence[str]) -> Graph:
    """Return the scoped rules and skills, and the files of subfolders, that some read could add."""
    project = launch.project
    nested = combine(_nested(project, folder, None) for folder in folders)
    nested = with_possible_imports(project, AGENT, nested)
    nested = nested._replace(nodes=tuple(cached_map(project, _after_a_read, nested.nodes)))
    return combine([as_conditional(_waiting(launch)), nested])._replace(problems=())


def _after_a_read(project: Project, node: Node) -> Node:
    return as_conditional(Graph((node,)), _WAITS).nodes[0]


def _waiting(launch: Launch) -> Graph:
    """Return the scoped rules and skills of the start, as they are once a read matches them."""
    unsent = (node for node in discover(launch).nodes if node.state is State.IGNORED)
    scoped = {node.path for node in unsent if node.reason.cause in (Cause.NEEDS_TOUCH, Cause.UNDOCUMENTED)}
    if not scoped:
        return Graph()
    starts = [_opened(launch.project, folder, None) for folder in launch.machine.upwards(launch.cwd)]
    starts.append(_home(launch.project, None, is_above=False))
    return Graph(tuple(node for node in combine(starts).nodes if node.path in scoped and not node.is_mention))


@cached
def _opened(project: Project, folder: str, reads: Reads) -> Graph:
    """Return what a folder gives when it is the one that is opened."""
    return combine(
        [
            _files(project, folder, _ROOT_FILES, Scope.PROJECT),
            _rules(project, folder, Scope.PROJECT, reads),
            _skills(project, folder, AGENT.skill_folders, Scope.PROJECT, reads),
            _subagents(project, folder, Scope.PROJECT),
            in_doubt(_other_claude_files(project, folder, Scope.PROJECT), _UNLISTED_PLACE),
        ]
    )


@cached
def _above(project: Project, folder: str, reads: Reads) -> Graph:
    """Return what a folder may give when one below it is opened."""
    return in_doubt(_opened(project, folder, reads), _ABOVE)


@cached
def _nested(project: Project, folder: str, reads: Reads) -> Graph:
    """Return what a subfolder gives once a file below it is read."""
    # The manual does not say which folder the patterns start from, so any read may match.
    rules = _rules(project, folder, Scope.NESTED, None).nodes
    is_hidden = "/." in folder.removeprefix(project.root)  # The search for rules skips hidden folders.
    always = Graph(tuple(node for node in rules if node.patterns == () and not is_hidden))
    others = Graph(tuple(node for node in rules if node.patterns != () and not is_hidden))
    other_skills = [name for name in AGENT.skill_folders if name not in _NESTED_SKILLS]
    unlisted = [
        _files(project, folder, _ROOT_FILES[1:], Scope.NESTED),
        _other_claude_files(project, folder, Scope.NESTED),
        _skills(project, folder, other_skills, Scope.NESTED, None),
        _subagents(project, folder, Scope.NESTED),
    ]
    return combine(
        [
            _files(project, folder, (AGENT.instruction_file,), Scope.NESTED),
            always,
            _skills(project, folder, _NESTED_SKILLS, Scope.NESTED, reads),
            in_doubt(others, _NESTED_SCOPE),
            in_doubt(combine(unlisted), _UNLISTED_PLACE),
        ]
    )


@cached
def _home(project: Project, reads: Reads, *, is_above: bool) -> Graph:
    home = project.machine.home
    unlisted = [_rules(project, home, Scope.USER, reads), _other_claude_files(project, home, Scope.USER)]
    if is_above:
        unlisted.append(_files(project, home, _ROOT_FILES, Scope.USER))
    skills = _skills(project, home, AGENT.skill_folders, Scope.USER, reads)
    return combine([skills, _subagents(project, home, Scope.USER), in_doubt(combine(unlisted), _UNLISTED_PLACE)])


def _files(project: Project, folder: str, names: Sequence[str], scope: Scope) -> Graph:
    present = filter(project.tree.is_present, (paths.join(folder, name) for name in names))
    return combine(read_whole(project, path, Kind.INSTRUCTION, scope) for path in present)


def _other_claude_files(project: Project, folder: str, scope: Scope) -> Graph:
    found = walk(project, paths.join(folder, ".claude/rules"), _WALK)
    rules = [read_whole(project, path, Kind.RULE, scope) for path in found.files if path.endswith(".md")]
    files = _files(project, folder, ("CLAUDE.local.md", ".claude/CLAUDE.md"), scope)
    return combine([files, *rules, Graph(gaps=found.gaps(instructions=True))])


def _rules(project: Project, folder: str, scope: Scope, reads: Reads) -> Graph:
    found = walk(project, paths.join(folder, RULES), _WALK)
    files = [path for path in (*found.files, *found.dangling) if path.endswith(AGENT.rule_suffix)]
    rules = [read_rule(project, path, scope, folder, reads) for path in files]
    return combine([*rules, Graph(gaps=found.gaps(instructions=True))])


def _skills(project: Project, folder: str, names: Sequence[str], scope: Scope, reads: Reads) -> Graph:
    def read(path: str) -> Graph:
        return read_listed(project, path, Kind.SKILL, scope, reads)

    return combine(skills_below(project, paths.join(folder, name), scope, _SKILL_WALK, read) for name in names)


def _subagents(project: Project, folder: str, scope: Scope) -> Graph:
    parts = []
    for name in SUBAGENT_FOLDERS:
        found = walk(project, paths.join(folder, name), _WALK)
        files = [path for path in found.files if path.endswith((".md", ".toml"))]
        parts += [read_listed(project, path, Kind.SUBAGENT, scope, ()) for path in files]
        parts.append(Graph(gaps=found.gaps(instructions=True)))
    return combine(parts)


def _runtimes(project: Project, folder: str) -> Graph:
    files = [read_json(project, paths.join(folder, name), JsonDialect(comments=True)) for name in CONFIGS]
    return combine(consulted(project, file)._replace(runtimes=hooks_and_servers(file)) for file in files)


def why_unread(launch: Launch, path: str) -> Reason:
    """Return why a file that has no node is not read."""
    reason = near_miss(launch.project, path)
    if reason:
        return reason
    if any(f"/{name}/" in f"{path}/" for name in AGENT.context_names):
        why = "Cursor reads a subfolder's files only once it works there, and skips hidden folders and other endings."
        return Reason(Cause.NOT_SEARCHED, why, _MOVE)
    return standard_why_unread(launch, AGENT, path, [launch.cwd])


def near_miss(project: Project, path: str) -> Reason | None:
    """Return why a file that looks meant for Cursor is never read, or None for any other file."""
    return misplaced(project, AGENT, path, _meant_rule(project, path)) or standard_near_miss(project, AGENT, path)


def _meant_rule(project: Project, path: str) -> str | None:
    """Return the path that a `.md` file among the rules should have, or a `.mdc` file beside their folder."""
    folder, name = paths.parent(path), paths.name_of(path)
    if name.endswith(AGENT.rule_suffix) and folder.endswith(("/.cursor", "/.cursor/rule")):
        return f"{folder.removesuffix('/rule')}/rules/{name}"
    if f"/{RULES}/" not in path or not name.endswith(".md") or name.upper() in ("README.MD", "AGENTS.MD"):
        return None
    meant = path.removesuffix(".md") + AGENT.rule_suffix
    return None if project.tree.exists(meant) else meant  # Beside that file, it is a copy for another tool.
