"""Context that exists and that Claude Code misses because of where it starts or looks."""

from collections.abc import Callable, Iterator, Sequence

from ctxtest.agents.claude import AGENT
from ctxtest.agents.claude.extension_files import markdown_files, project_folders
from ctxtest.agents.claude.screening import exclude_matcher
from ctxtest.agents.claude.settings import Setting, Settings, layer_of
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.repository import is_repository, is_submodule, marked_folder
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.braces import PatternTooLarge
from ctxtest.formats.text import UTF8, read_text
from ctxtest.graph import Cause, Graph, Kind, Node, Place, Problem, Scope, SharedCause, State
from ctxtest.wording import series

_INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_KEYS_LOST_IN_SUBFOLDERS = ("agent", "outputStyle", "skillOverrides", "claudeMdExcludes")


def cut_off_context(launch: Launch, settings: Settings, nodes: Sequence[Node]) -> Graph:
    """Return the problems of context that is out of reach from this start folder. `nodes` is what is in reach."""
    if settings.bare_mode:
        return Graph()
    problems = (
        *_left_in_main_checkout(launch.project, settings, nodes),
        *_hidden_by_inner_repository(launch.project, settings, nodes),
        *_root_settings_in_subfolder(launch, settings, nodes),
        *_additional_directories(launch, settings, nodes),
        *_unexpanded_config_dir(launch.project, settings),
    )
    return Graph(problems=problems)


def additional_directories(launch: Launch, settings: Settings) -> dict[str, Setting]:
    """Return the folders that `permissions.additionalDirectories` names, each with its entry."""
    entries = settings.strings("permissions", "additionalDirectories")
    return {launch.machine.path_from(entry.value, launch.cwd): entry for entry in entries}


@cached
def _extension_files(project: Project, folder: str) -> list[str]:
    """Return the files of the skills, commands and subagents in the `.claude` of a folder."""
    skills = paths.join(folder, ".claude/skills")
    found = [f"{skills}/{name}/{SKILL_FILE}" for name in project.inventory.listing(skills)]
    for kind in ("commands", "agents"):
        found += markdown_files(project, paths.join(folder, f".claude/{kind}")).files
    return [path for path in found if project.tree.is_file(path)]


@cached
def _instruction_files(project: Project, folder: str) -> list[str]:
    found = [paths.join(folder, name) for name in _INSTRUCTION_FILES]
    found += markdown_files(project, paths.join(folder, ".claude/rules")).files
    return [path for path in found if project.tree.is_file(path)]


def _missed(project: Project, files: Sequence[str], nodes: Sequence[Node]) -> list[str]:
    """Return the files for which nothing in reach stands in: the file itself, or one at its place in a `.claude`."""
    if not files:
        return []
    in_reach = [node.path for node in nodes if node.reason.cause is not Cause.NOT_SEARCHED]
    real_paths = {project.tree.resolve(path) for path in in_reach}
    places = {path.rpartition("/.claude/")[2] for path in in_reach}
    return [
        path
        for path in files
        if project.tree.resolve(path) not in real_paths and path.rpartition("/.claude/")[2] not in places
    ]


def _left_in_main_checkout(project: Project, settings: Settings, nodes: Sequence[Node]) -> Iterator[Problem]:
    """Yield the problem of a worktree that lacks ignored files. One that it lacks by its branch is no fault."""
    worktree, main, _ = settings.checkout
    if worktree is None or main is None:
        return
    files = [*_instruction_files(project, main), *_extension_files(project, main)]
    missed = [paths.relative(path, main) for path in _missed(project, files, nodes)]
    lacking = [name for name in missed if not project.tree.exists(paths.join(worktree, name))]
    ignored = [name for name in lacking if name == "CLAUDE.local.md" or _ignore_test(project, main)(name)]
    if ignored:
        message = (
            f"Claude Code misses {series(ignored)} in this worktree: Git leaves ignored files in the main checkout."
        )
        fix = "Commit them, or copy them into the worktree."
        yield Problem(Code.ROOT_BOUNDARY, Place(paths.join(worktree, ".git")), message, fix, subject="worktree")


@cached
def _ignore_test(project: Project, checkout: str) -> Callable[[str], bool]:
    """Return a test of whether a checkout ignores a relative path. It lies outside the project, so Git is not asked."""
    from ctxtest.formats.gitignore import gitignore_matcher

    at_top = gitignore_matcher(_lines(project, checkout, ".git/info/exclude") + _lines(project, checkout, ".gitignore"))
    inside = gitignore_matcher(_lines(project, checkout, ".claude/.gitignore"))
    return lambda name: at_top(name) or (name.startswith(".claude/") and inside(name.removeprefix(".claude/")))


def _lines(project: Project, folder: str, name: str) -> list[str]:
    try:
        return read_text(project, paths.join(folder, name), UTF8).splitlines()
    except Unreadable:
        return []


def _hidden_by_inner_repository(project: Project, settings: Settings, nodes: Sequence[Node]) -> Iterator[Problem]:
    """Yield the problem of a `.git` that hides the outer repository's extensions. Its instructions still load."""
    inner, main, _ = settings.checkout
    if inner is None or main or len(project.machine.upwards(inner)) == 1:
        return
    above = paths.parent(inner)
    outer = marked_folder(project, above)
    if outer is None or paths.is_inside(project.machine.home, outer):
        return
    files = [path for folder in project_folders(project, above) for path in _extension_files(project, folder)]
    missed = [project.display_path(path) for path in _missed(project, files, nodes)]
    if not missed:
        return
    marker = paths.join(inner, ".git")
    shown = project.display_path(marker)
    message = (
        f"{shown} ends Claude Code's search for skills and subagents, so started there it misses {series(missed)}."
    )
    fix = f"Remove {shown}, which is not a repository."
    if is_repository(project, inner):
        fix = "Start Claude Code in the outer repository, or link them into the inner one's .claude."
    yield Problem(Code.ROOT_BOUNDARY, Place(marker), message, fix, is_submodule(project, inner), subject="extensions")


def _root_settings_in_subfolder(launch: Launch, settings: Settings, nodes: Sequence[Node]) -> Iterator[Problem]:
    """Yield a problem for each setting of the root that would change what is sent here, were it read."""
    root = settings.checkout.git_root
    if root is None or root in (launch.cwd, launch.machine.home):
        return
    layer = layer_of(launch.project, paths.join(root, ".claude/settings.json"), Scope.PROJECT)
    if layer is None:
        return
    cause = "Claude Code reads .claude/settings.json only in the start folder"
    fix = "Start at the root, or repeat it in the subfolder's .claude/settings.json."
    shared = SharedCause(Place(layer.path), f"{cause}, so these settings are lost in a subfolder.", fix)
    for key in _KEYS_LOST_IN_SUBFOLDERS:
        setting = layer.get(key)
        if setting and not settings.value(key) and _would_matter(launch, setting, nodes):
            message = f"{cause}, so `{key}` is lost in a subfolder."
            yield Problem(Code.IGNORED_SETTING, setting.place, message, fix, shared=shared, subject=f"{key}:subfolder")


def _would_matter(launch: Launch, setting: Setting, nodes: Sequence[Node]) -> bool:
    key = setting.keys[0]
    if key == "agent":
        return any(node.kind is Kind.SUBAGENT and node.name == setting.value for node in nodes)
    if key == "outputStyle":
        return any(node.kind is Kind.OUTPUT_STYLE and node.name == setting.value for node in nodes)
    sent = [node for node in nodes if node.state is State.SENT]
    if key == "skillOverrides":
        return any(node.kind is Kind.SKILL and setting.value.get(node.name, "on") != "on" for node in sent)
    try:
        matchers = [exclude_matcher(launch.project, pattern) for pattern in setting.value]
    except PatternTooLarge:  # The start at the root reports it.
        return False
    # Whoever starts in an excluded folder wants its instructions. Only those from above come unasked.
    from_above = [node for node in sent if not paths.is_inside(node.path, launch.cwd)]
    excludable = [node.path for node in from_above if node.kind in (Kind.INSTRUCTION, Kind.RULE, Kind.IMPORT)]
    return any(matches(path) for matches in matchers for path in excludable)


def _additional_directories(launch: Launch, settings: Settings, nodes: Sequence[Node]) -> Iterator[Problem]:
    """Yield a problem for each additional directory with context. A mere CLAUDE.md there is usual, and only info."""
    project = launch.project
    for folder, entry in additional_directories(launch, settings).items():
        if paths.is_inside(folder, launch.cwd) or paths.is_inside(launch.cwd, folder):
            continue
        extensions = _missed(project, _extension_files(project, folder), nodes)
        missed = extensions or _missed(project, _instruction_files(project, folder), nodes)
        if not missed:
            continue
        shown = series([project.display_path(path) for path in missed])
        message = f"`additionalDirectories` gives access to files and loads no context, so Claude Code misses {shown}."
        fix = "Import it from CLAUDE.md, if it is wanted."
        if extensions:
            fix = f"Link them into .claude, or start with `--add-dir {entry.value}`."
        yield Problem(Code.IGNORED_SETTING, entry.place, message, fix, harmless=not extensions, subject=entry.value)


def _unexpanded_config_dir(project: Project, settings: Settings) -> Iterator[Problem]:
    """Yield the problem of a CLAUDE_CONFIG_DIR that names the home folder as only a shell understands it."""
    written = settings.env.get("CLAUDE_CONFIG_DIR", "")
    home_word, _, rest = written.partition("/")
    if home_word not in ("~", "$HOME", "${HOME}"):
        return
    meant = paths.normalize(paths.join(project.machine.home, rest))
    setting = settings.value("env", "CLAUDE_CONFIG_DIR", scopes=(Scope.USER, Scope.MANAGED))
    message = (
        f"{AGENT.title} does not expand `{home_word}` in CLAUDE_CONFIG_DIR, "
        f"so it misses all that is in {project.display_path(meant)}."
    )
    place = setting.place if setting else Place(meant)
    yield Problem(Code.IGNORED_SETTING, place, message, "Write the absolute path.", subject="CLAUDE_CONFIG_DIR")
