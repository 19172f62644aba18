"""The files that `instructions` names."""

from ctxtest.agents.kit.nodes import combine
from ctxtest.agents.opencode import places
from ctxtest.agents.opencode.config import Config
from ctxtest.agents.opencode.config_file import Layer, is_url
from ctxtest.agents.opencode.globs import Matches, find, is_glob
from ctxtest.agents.opencode.instruction_file import load_instructions
from ctxtest.agents.opencode.parts import cannot_read, dangling_node
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.formats.braces import PatternTooLarge
from ctxtest.graph import Cause, Gap, Graph, Kind, Place, Problem, Reason, Scope
from ctxtest.wording import shorten


def configured_instructions(project: Project, config: Config, cwd: str, loaded: set[str]) -> Graph:
    """`loaded`: the paths that came first. A path is sent once, while a link and its target both are."""
    parts, seen = [], set(loaded)
    for entry, (layer, place) in _entries(project, config).items():
        try:
            found = _search(project, cwd, entry)
        except PatternTooLarge as error:
            why = (
                f"An entry of instructions in {project.display_path(layer.path)} {error}, so what it loads is unknown."
            )
            parts.append(Graph(gaps=(Gap(Reason(Cause.UNREADABLE, why, "Shorten it.", place), instructions=True),)))
            continue
        why = f"It matches {shorten(entry)}, which {project.display_path(layer.path)} lists under instructions."
        reason = Reason(Cause.CONFIGURED, why, None, place)
        parts += (_load(project, path, layer.scope, reason) for path in found.files if path not in seen)
        seen.update(found.files)
        if found.unreadable:
            gaps = (Gap(cannot_read(project, *failure), instructions=True) for failure in found.unreadable)
            parts.append(Graph(gaps=tuple(gaps)))
        elif not found.files and layer.scope is Scope.PROJECT:
            parts.append(_unmatched(project, entry, place))
    return combine(parts)


@cached
def _entries(project: Project, config: Config) -> dict[str, tuple[Layer, Place]]:
    found: dict[str, tuple[Layer, Place]] = {}
    for layer, entries in config.each("instructions"):
        for index, entry in enumerate(entries):
            if entry not in found and not is_url(entry):  # Finding each line of a huge list would take quadratic time.
                found[entry] = layer, layer.place("instructions", entry) if index < 200 else Place(layer.path)
    return found


def _search(project: Project, cwd: str, entry: str) -> Matches:
    written = project.machine.expand_home(entry) if entry != "~" else entry
    if paths.is_absolute(written):
        if "\0" in written:
            return Matches([], [])
        return find(project, paths.normalize(paths.parent(written)), paths.name_of(written), hidden=False)
    is_closed = places.switch(project, places.NO_PROJECT)
    folders = (places.instructions_folder(project, cwd),) if is_closed else places.chain(project, cwd)
    each = [find(project, folder, written, hidden=True) for folder in folders]
    files = dict.fromkeys(path for matches in each for path in matches.files)
    return Matches(list(files), list(dict(pair for matches in each for pair in matches.unreadable).items()))


def _load(project: Project, path: str, scope: Scope, reason: Reason) -> Graph:
    scope = Scope.PROJECT if paths.is_inside(path, project.root) else scope
    if (
        scope is Scope.PROJECT
        and not paths.is_inside(path, project.root)
        and paths.is_inside(path, project.machine.home)
    ):
        scope = Scope.USER
    if project.tree.is_dangling(path):
        return Graph((dangling_node(project, path, Kind.INSTRUCTION, scope),))
    return load_instructions(project, path, scope, reason)


@cached
def _unmatched(project: Project, entry: str, place: Place) -> Graph:
    """No fault where the entry names a personal file, or one that other start folders have."""
    beside = paths.parent(place.path)
    home = paths.parent(beside) if paths.name_of(beside) == ".opencode" else beside
    target = paths.normalize(paths.join(home, project.machine.expand_home(entry)))
    if "\0" in entry or not paths.is_inside(target, project.root) or project.origin.inventory.is_ignored(target):
        return Graph()
    if project.tree.is_folder(target):
        fix = f"Name the files in that folder, as in {entry.rstrip('/')}/*.md."
    elif beside != home and find(project, beside, entry, hidden=True).files:
        fix = f"Write .opencode/{entry.removeprefix('./')}: an entry is not relative to its config file."
    elif paths.name_of(entry) in _file_names(project) and _is_found_below(project, home, entry):
        return Graph()
    else:
        fix = "Correct the entry, or remove it."
    message = (
        f"{shorten(entry)}, under instructions in {project.display_path(place.path)}, "
        f"matches no file, so nothing loads."
    )
    return Graph(
        problems=(Problem(Code.DEAD_RULE_PATTERN if is_glob(entry) else Code.BROKEN_IMPORT, place, message, fix),)
    )


@cached
def _file_names(project: Project) -> dict[str, list[str]]:
    by_name: dict[str, list[str]] = {}
    for path in project.inventory.files():
        by_name.setdefault(paths.name_of(path), []).append(path)
    return by_name


def _is_found_below(project: Project, folder: str, entry: str) -> bool:
    namesakes = _file_names(project)[paths.name_of(entry)]
    return any(paths.is_inside(path, folder) and path.endswith(f"/{paths.normalize(entry)}") for path in namesakes)
