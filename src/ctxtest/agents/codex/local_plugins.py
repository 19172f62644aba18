"""The plugins and marketplaces that the project itself holds, read as `codex plugin add` would install them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ctxtest.agents.codex import AGENT
from ctxtest.agents.codex.plugins import MANIFEST_FILES, Manifest, Plugin, nearest_manifest
from ctxtest.agents.kit.nodes import cannot_read
from ctxtest.agents.kit.plugins import LocalPlugin, Offer, chosen_from, entry_without_folder, missing_part
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.formats.json_file import JsonDialect, JsonFile, read_json
from ctxtest.formats.value_types import TEXT, TEXTS, ValueType, value_at, wrong_types
from ctxtest.graph import Cause, Place, Problem, Reason, Scope

_OWN_MANIFEST, _CATALOGUE = AGENT.plugin_names
_JSON = JsonDialect()
_MANIFEST_TYPES = {
    "name": TEXT,
    "version": TEXT,
    "description": TEXT,
    "keywords": TEXTS,
    "interface": ValueType("an object", lambda value: isinstance(value, dict)),
}
_PLAIN_ENTRY_KEYS = {"name", "source", "policy", "category"}
"""From an entry with other keys, Codex can make up the manifest that a plugin lacks."""


def offered(project: Project, folder: str) -> Offer:
    """Return what the folder offers to Codex: itself as a plugin, and the plugins that it lists.

    Codex can install Claude Code's plugins too, but their authors may not mean it to, so those are not offered.
    """
    offer = _marketplace(project, folder)
    listed = (_marketplace(project, above).plugins for above in paths.upwards(folder, project.root))
    own = [plugin for plugins in listed for plugin in plugins if plugin.folder == folder]
    if not own and project.tree.is_file(paths.join(folder, _OWN_MANIFEST)):
        own = [_unlisted(project, folder)]
    return offer._replace(plugins=tuple(dict.fromkeys([*own, *offer.plugins])))


def install(project: Project, wanted: Sequence[LocalPlugin]) -> tuple[list[Plugin], tuple[Problem, ...]]:
    """Return the wanted plugins and the faults of their manifests. One that Codex refuses to install is disabled."""
    plugins = []
    problems: list[Problem] = []
    for local in dict.fromkeys(plugin for each in wanted for plugin in _meant_by(project, each)):
        file = _manifest_file(project, local.folder)
        refusal = _why_refused(project, local, file) if file else None
        manifest = nearest_manifest(project, local.folder) if file and not refusal else None
        manifest = manifest or Manifest(local.name, (paths.join(local.folder, "skills"),))
        plugins.append(Plugin(manifest, paths.parent(local.folder), refusal, Scope.PROJECT))
        if refusal and refusal.place:
            problems.append(Problem(Code.SKIPPED_SKILL, refusal.place, refusal.why, refusal.fix or ""))
        elif file:
            problems += _unused_skill_paths(project, local.folder, file, manifest)
    return plugins, tuple(problems)


def _meant_by(project: Project, wanted: LocalPlugin) -> Sequence[LocalPlugin]:
    if wanted.name:
        return [wanted]
    chosen = chosen_from(offered(project, wanted.folder), wanted)
    if not chosen and _manifest_file(project, wanted.folder):
        return [_unlisted(project, wanted.folder)]
    return chosen


def _unlisted(project: Project, folder: str) -> LocalPlugin:
    """Return a plugin that no marketplace here lists, under the name that it gives itself."""
    file = _manifest_file(project, folder)
    name = file.get("name") if file else None
    return LocalPlugin(folder, name if name and isinstance(name, str) else paths.name_of(folder))


def _manifest_file(project: Project, folder: str) -> JsonFile | None:
    candidates = (paths.join(folder, name) for name in MANIFEST_FILES)
    path = next(filter(project.tree.is_file, candidates), None)
    return read_json(project, path, _JSON) if path else None


@cached
def _marketplace(project: Project, folder: str) -> Offer:
    catalogue = read_json(project, paths.join(folder, _CATALOGUE), _JSON)
    if catalogue.unreadable:
        reason = cannot_read(project, catalogue.path, catalogue.unreadable)
        return Offer(problems=(Problem(Code.UNREADABLE_SKILL, Place(catalogue.path), reason.why, reason.fix or ""),))
    if catalogue.fault:
        message = f"Codex installs nothing from this marketplace, because it {catalogue.fault}."
        place = Place(catalogue.path, catalogue.fault_line)
        return Offer(problems=(Problem(Code.SKIPPED_SKILL, place, message, "Make it strict JSON."),))
    plugins = []
    problems = []
    remote = []
    entries = catalogue.get("plugins")
    for entry in entries if isinstance(entries, list) else ():
        name = value_at(entry, "name")
        if not name or not isinstance(name, str):
            continue
        source = entry.get("source")
        written = value_at(source, "path") if value_at(source, "source") == "local" else source
        if isinstance(written, dict):
            remote.append(name)
            continue
        root = project.machine.path_from(str(written), folder, expands_home=False)
        problem = _entry_problem(project, catalogue, entry, str(written), root)
        if problem:
            problems.append(problem)
        else:
            plugins.append(LocalPlugin(root, name))
    return Offer(tuple(plugins), tuple(problems), tuple(remote))


def _entry_problem(
    project: Project, catalogue: JsonFile, entry: Mapping[str, Any], written: str, root: str
) -> Problem | None:
    """Return why Codex cannot install an entry whose source, as `written`, is the local folder `root`."""
    name = entry["name"]
    place = catalogue.place("plugins", name)
    steps = written.split("/")
    if steps[0] != "." or ".." in steps:
        because, fix = "its source is not a path that starts with `./`", "Write `./` and a path without `..`."
    elif not project.tree.is_folder(root):
        return entry_without_folder(project, AGENT.title, name, root, place)
    elif _manifest_file(project, root) or entry.keys() - _PLAIN_ENTRY_KEYS or project.inventory.is_submodule(root):
        return None
    else:
        because, fix = f"{project.display_path(root)} has no manifest", f"Add {_OWN_MANIFEST} to the plugin."
    message = f"Codex cannot install the plugin `{name}`, because {because}."
    return Problem(Code.SKIPPED_SKILL, place, message, fix, subject=name)


def _why_refused(project: Project, plugin: LocalPlugin, file: JsonFile) -> Reason | None:
    """Return why Codex refuses to install a plugin with this manifest, or None if it accepts it."""
    stated = {key: value for key, value in file.values.items() if value is not None}
    wrong = next(wrong_types(stated, _MANIFEST_TYPES), None)
    if file.fault:
        because, fix = f"its plugin.json {file.fault}", "Make it strict JSON."
        place = Place(file.path, file.fault_line)
    elif wrong:
        key = wrong.keys[0]
        because, fix = f"`{key}` in its plugin.json is not valid", f"Write `{key}` as {wrong.wording}, or remove it."
        place = file.place(key)
    elif file.get("name") and file.get("name") != plugin.name:
        because = f"its plugin.json has another `name` than its marketplace entry, `{plugin.name}`"
        fix = "Use the same name in both."
        place = file.place("name")
    else:
        return None
    why = f"Codex refuses to install the plugin `{plugin.name}`, because {because}."
    return Reason(Cause.INVALID, why, fix, place)


def _unused_skill_paths(project: Project, folder: str, file: JsonFile, manifest: Manifest) -> Iterator[Problem]:
    value = file.get("skills")
    place = file.place("skills")
    for written in value if isinstance(value, list) else [value]:
        if not isinstance(written, str):
            continue
        path = project.machine.path_from(written, folder, expands_home=False)
        if path not in manifest.skill_folders:
            message = f"Codex ignores `{written}` in `skills`, because it is not `./` and a folder inside the plugin."
            yield Problem(Code.IGNORED_SETTING, place, message, "Write a path such as `./skills`.", subject=written)
        elif not project.tree.is_present(path):
            yield missing_part(project, AGENT.title, "skills", path, place)
