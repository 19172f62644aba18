"""Where Pi finds skills, which of them settings and ignore files turn off, and which wins a name."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import already_has, cannot_read, combine, switched_off, withheld, without_linked_repeats
from ctxtest.agents.kit.repository import hidden_by_inner_repository, marked_folder
from ctxtest.agents.kit.skills import SKILL_FILE, one_for_each_name, skills_below
from ctxtest.agents.kit.upwards import holding
from ctxtest.agents.kit.walk import WalkRules, by_path_parts, walk
from ctxtest.agents.pi import AGENT
from ctxtest.agents.pi.settings import if_trusted, load_settings, skill_entries, user_folder
from ctxtest.agents.pi.skill_file import read_skill
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.braces import PatternTooLarge
from ctxtest.formats.gitignore import gitignore_matcher
from ctxtest.formats.json_file import JsonFile
from ctxtest.formats.text import UTF8, read_text
from ctxtest.graph import Cause, Gap, Graph, Node, Place, Reason, Scope, State

SHARED_SKILLS = ".agents/skills"
_IGNORE_FILES = (".gitignore", ".ignore", ".fdignore")
_SWITCHES = ("!", "+", "-")


def _is_skill(project: Project, folder: str) -> bool:
    return project.tree.exists(paths.join(folder, SKILL_FILE))


_WALK = WalkRules(depth_first=True, skips_hidden=True, skipped_names=("node_modules",), stops_at=_is_skill)


def is_pattern(entry: str) -> bool:
    """Return whether an entry of `skills` selects among skills, and names no further file or folder."""
    return entry.startswith(_SWITCHES) or "*" in entry or "?" in entry


def all_skills(launch: Launch) -> Graph:
    """Return the project's skills and then the user's. The first of each name wins."""
    project = launch.project
    users_shared = paths.join(launch.machine.home, SHARED_SKILLS)
    root = marked_folder(project, launch.cwd)
    folders = paths.upwards(launch.cwd, root) if root else launch.machine.upwards(launch.cwd)
    tops = (paths.join(folder, SHARED_SKILLS) for folder in holding(project, folders, (SHARED_SKILLS,)))
    shared = [top for top in tops if top != users_shared]
    own = _sources(project, paths.join(launch.cwd, ".pi"), shared, Scope.PROJECT)
    parts = [if_trusted(launch, path, graph) for path, graph in own]
    parts += [graph for _, graph in _sources(project, user_folder(launch), [users_shared], Scope.USER)]
    found = without_linked_repeats(project, _each_file_once(project, combine(parts)))
    graph = one_for_each_name(project, AGENT, found, last_wins=False)
    nodes = [
        withheld(node, node.reason, State.MANUAL) if node.reason.cause is Cause.MANUAL_ONLY else node
        for node in graph.nodes
    ]
    return combine([graph._replace(nodes=tuple(nodes)), _beyond_root(project, root, graph) if root else Graph()])


def _beyond_root(project: Project, root: str, found: Graph) -> Graph:
    """Return the skills of an outer repository that Pi misses, except those whose name it has `found` anyway."""
    names = {node.name for node in found.nodes}

    def skills_in(folder: str) -> list[Node]:
        graph = _skills_at(project, paths.join(folder, SHARED_SKILLS), Scope.PROJECT, is_shared=True)
        return [node for node in graph.nodes if node.state is State.SENT and node.name not in names]

    # The usual advice, an instruction file in the inner repository, would not help here.
    return hidden_by_inner_repository(project, AGENT._replace(instruction_file=SHARED_SKILLS), root, skills_in)


def _sources(project: Project, folder: str, shared: Sequence[str], scope: Scope) -> Iterator[tuple[str, Graph]]:
    """Yield each path that gives skills, with those: the `skills` setting of one of Pi's folders, then the folders."""
    settings = load_settings(project, folder)
    entries = skill_entries(settings)
    for entry in entries:
        if not is_pattern(entry):
            graph = _skills_at(project, project.machine.path_from(entry.strip(), folder), scope, is_shared=False)
            yield settings.path, _selected(project, graph, settings, entries, folder)
    switches = [entry for entry in entries if entry.startswith(_SWITCHES)]
    for top in (f"{folder}/skills", *shared):
        graph = _skills_at(project, top, scope, is_shared=top in shared)
        yield top, _selected(project, graph, settings, switches, paths.parent(top))


@cached
def _skills_at(project: Project, top: str, scope: Scope, *, is_shared: bool) -> Graph:
    """Return the skills in a file or below a folder, in the order of their paths."""
    if not project.tree.is_present(top):
        return Graph()
    if project.tree.exists(top) and not project.tree.is_folder(top):
        return read_skill(project, top, scope) if top.endswith(".md") else Graph()
    parts = [skills_below(project, top, scope, _WALK, lambda _: Graph())]  # Dangling links and gaps.
    for path in sorted(walk(project, top, _WALK).files, key=by_path_parts):
        folder = paths.parent(path)
        # Other Markdown files count below the top of `.agents/skills`, and only at the top of any other folder.
        is_loose = path.endswith(".md") and is_shared == (folder != top) and not _is_skill(project, folder)
        if is_loose or paths.name_of(path) == SKILL_FILE:
            graph = read_skill(project, path, scope)
            reason = _ignored_because(project, top, path)
            parts.append(switched_off(graph, reason) if reason else graph)
    return combine(parts)


def _ignored_because(project: Project, top: str, path: str) -> Reason | None:
    """Return why an ignore file inside the skills folder `top` hides a skill, or None. Those above it do not count."""
    folders = paths.upwards(paths.parent(path), top)[::-1]
    files = [f"{folder}/{name}" for folder in folders for name in _IGNORE_FILES]
    files = [file for file in files if project.tree.exists(file)]
    if not files or not _ignore_matcher(project, top, tuple(files))(paths.relative(path, top)):
        return None
    shown = project.display_path(files[-1])
    why = f"Pi obeys ignore files inside a skills folder, such as {shown}, and they hide this skill."
    return Reason(
        Cause.NOT_SEARCHED, why, "Move the pattern to an ignore file above the skills folder.", Place(files[-1])
    )


@cached
def _ignore_matcher(project: Project, top: str, files: tuple[str, ...]) -> Callable[[str], bool]:
    """Return Pi's test for ignored paths. Unlike Git, it drops a leading `/` and puts the file's folder in front."""
    patterns = []
    for file in files:
        prefix = paths.relative(file, top).removesuffix(paths.name_of(file))
        with suppress(Unreadable):
            for line in read_text(project, file, UTF8).splitlines():
                if line.strip() and not line.strip().startswith("#"):
                    negation = "!" if line.startswith("!") else ""
                    pattern = prefix + line.removeprefix("!").removeprefix("/")
                    patterns.append(negation + pattern.removeprefix("\ufeff"))
    return gitignore_matcher(patterns, ignore_case=True)


def _selected(project: Project, graph: Graph, settings: JsonFile, entries: Sequence[str], base: str) -> Graph:
    """Return `graph` without the skills that the patterns among `entries` turn off."""
    patterns = [entry for entry in entries if is_pattern(entry)]
    if not patterns:
        return graph
    try:
        off = {node.path for node in graph.nodes if not _is_enabled(project, node.path, patterns, base)}
    except PatternTooLarge:
        reason = cannot_read(project, settings.path, Unreadable("a pattern under `skills` is too large"))
        return combine([graph, Graph(gaps=(Gap(reason, skills=True, removes=True),))])
    why = f"A pattern under `skills` in {project.display_path(settings.path)} turns it off."
    reason = Reason(Cause.EXCLUDED, why, "Change the pattern.", settings.place("skills"))
    nodes = tuple(withheld(node, reason) if node.path in off else node for node in graph.nodes)
    return graph._replace(nodes=nodes, problems=tuple(each for each in graph.problems if each.place.path not in off))


def _is_enabled(project: Project, path: str, patterns: Sequence[str], base: str) -> bool:
    """Return whether a skill stays on. `-path` beats `+path`, which beats `!glob`, which beats a plain glob."""
    from ctxtest.formats.shell_globs import shell_matcher

    places = [path, paths.parent(path)] if paths.name_of(path) == SKILL_FILE else [path]
    exact = [*places, *(paths.relative(place, base) for place in places)]
    spellings = [*exact, *map(paths.name_of, places)]
    expand = project.machine.expand_home

    def is_named(switch: str) -> bool:
        return any(expand(each[1:].removeprefix("./")) in exact for each in patterns if each.startswith(switch))

    def matches(globs: Sequence[str]) -> bool:
        return any(shell_matcher(expand(glob))(spelling) for glob in globs for spelling in spellings)

    if is_named("-") or is_named("+"):
        return not is_named("-")
    included = [each for each in patterns if not each.startswith(_SWITCHES)]
    excluded = [each[1:] for each in patterns if each.startswith("!")]
    return (not included or matches(included)) and not matches(excluded)


def _each_file_once(project: Project, graph: Graph) -> Graph:
    """Return `graph` with a file only as Pi first finds it, where links or settings give it several paths."""
    firsts: dict[str, Node] = {}
    nodes: dict[str, Node] = {}
    for node in graph.nodes:
        is_found = node.reason.cause not in (Cause.NEEDS_TRUST, Cause.NOT_SEARCHED)
        first = firsts.setdefault(project.tree.resolve(node.path), node) if is_found else node
        if first is node:
            nodes[node.path] = node
        elif first.path != node.path:
            reason = already_has(project, AGENT, first.path) if first.state is State.SENT else first.reason
            nodes[node.path] = withheld(node, reason)
    return graph._replace(nodes=tuple(nodes.values()))
