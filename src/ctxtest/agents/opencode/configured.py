"""The files that `instructions` names."""

from ctxtest.agents.combining import combine
from ctxtest.agents.opencode import places
from ctxtest.agents.opencode.config import Config
from ctxtest.agents.opencode.config_file import Layer, is_url
from ctxtest.agents.opencode.globs import Matches, find, is_glob
from ctxtest.agents.opencode.instruction_file import load_instructions
from ctxtest.agents.opencode.parts import cannot_read, dangling_node
from ctxtest.files import paths
from ctxtest.files.site import Site, cached
from ctxtest.formats.braces import PatternTooLarge
from ctxtest.graph import Cause, Code, Gap, Graph, Kind, Place, Problem, Reason, Scope
from ctxtest.wording import shorten


def configured_instructions(site: Site, config: Config, cwd: str, loaded: set[str]) -> Graph:
    """`loaded`: the paths that came first. A path is sent once, while a link and its target both are."""
    parts, seen = [], set(loaded)
    for entry, (layer, place) in _entries(site, config).items():
        try:
            found = _search(site, cwd, entry)
        except PatternTooLarge as error:
            why = f"An entry of instructions in {site.show(layer.path)} {error}, so what it loads is unknown."
            parts.append(Graph(gaps=(Gap(Reason(Cause.UNREADABLE, why, "Shorten it.", place), instructions=True),)))
            continue
        why = f"It matches {shorten(entry)}, which {site.show(layer.path)} lists under instructions."
        reason = Reason(Cause.CONFIGURED, why, None, place)
        parts += (_load(site, path, layer.scope, reason) for path in found.files if path not in seen)
        seen.update(found.files)
        if found.unreadable:
            gaps = (Gap(cannot_read(site, *failure), instructions=True) for failure in found.unreadable)
            parts.append(Graph(gaps=tuple(gaps)))
        elif not found.files and layer.scope is Scope.PROJECT:
            parts.append(_unmatched(site, entry, place))
    return combine(parts)


@cached
def _entries(site: Site, config: Config) -> dict[str, tuple[Layer, Place]]:
    found: dict[str, tuple[Layer, Place]] = {}
    for layer, entries in config.each("instructions"):
        for index, entry in enumerate(entries):
            if entry not in found and not is_url(entry):  # Finding each line of a huge list would take quadratic time.
                found[entry] = layer, layer.place("instructions", entry) if index < 200 else Place(layer.path)
    return found


def _search(site: Site, cwd: str, entry: str) -> Matches:
    written = site.machine.expand_home(entry) if entry != "~" else entry
    if paths.is_absolute(written):
        if "\0" in written:
            return Matches([], [])
        return find(site, paths.normalize(paths.parent(written)), paths.name_of(written), hidden=False)
    is_closed = places.switch(site, places.NO_PROJECT)
    folders = (places.instructions_folder(site, cwd),) if is_closed else places.chain(site, cwd)
    each = [find(site, folder, written, hidden=True) for folder in folders]
    files = dict.fromkeys(path for matches in each for path in matches.files)
    return Matches(list(files), list(dict(pair for matches in each for pair in matches.unreadable).items()))


def _load(site: Site, path: str, scope: Scope, reason: Reason) -> Graph:
    scope = Scope.PROJECT if paths.is_inside(path, site.root) else scope
    if scope is Scope.PROJECT and not paths.is_inside(path, site.root) and paths.is_inside(path, site.machine.home):
        scope = Scope.USER
    if site.tree.is_dangling(path):
        return Graph((dangling_node(site, path, Kind.INSTRUCTION, scope),))
    return load_instructions(site, path, scope, reason)


@cached
def _unmatched(site: Site, entry: str, place: Place) -> Graph:
    """No fault where the entry names a personal file, or one that other start folders have."""
    beside = paths.parent(place.path)
    home = paths.parent(beside) if paths.name_of(beside) == ".opencode" else beside
    target = paths.normalize(paths.join(home, site.machine.expand_home(entry)))
    if "\0" in entry or not paths.is_inside(target, site.root) or site.origin.inventory.is_ignored(target):
        return Graph()
    if site.tree.is_folder(target):
        fix = f"Name the files in that folder, as in {entry.rstrip('/')}/*.md."
    elif beside != home and find(site, beside, entry, hidden=True).files:
        fix = f"Write .opencode/{entry.removeprefix('./')}: an entry is not relative to its config file."
    elif paths.name_of(entry) in _file_names(site) and _is_found_below(site, home, entry):
        return Graph()
    else:
        fix = "Correct the entry, or remove it."
    message = f"{shorten(entry)}, under instructions in {site.show(place.path)}, matches no file, so nothing loads."
    return Graph(
        problems=(Problem(Code.DEAD_RULE_PATTERN if is_glob(entry) else Code.BROKEN_IMPORT, place, message, fix),)
    )


@cached
def _file_names(site: Site) -> dict[str, list[str]]:
    by_name: dict[str, list[str]] = {}
    for path in site.inventory.files():
        by_name.setdefault(paths.name_of(path), []).append(path)
    return by_name


def _is_found_below(site: Site, folder: str, entry: str) -> bool:
    namesakes = _file_names(site)[paths.name_of(entry)]
    return any(paths.is_inside(path, folder) and path.endswith(f"/{paths.normalize(entry)}") for path in namesakes)
