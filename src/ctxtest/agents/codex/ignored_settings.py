"""Settings that are meant to change Codex's context, and have no effect as written."""

from collections.abc import Iterator

from ctxtest.agents.codex.config import Config, Layer
from ctxtest.agents.codex.config_types import CONTEXT_KEYS, Keys, matching
from ctxtest.agents.codex.roots import DEFAULT_MARKERS
from ctxtest.agents.codex.toml_file import TomlFile
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Graph, Problem, Scope

_Ignored = tuple[Keys, str, str]
"""The key, why it has no effect, and the fix."""

_RETIRED = {
    "experimental_instructions_file": "model_instructions_file",
    "base_instructions": "instructions",
    "user_instructions": "developer_instructions",
    "additional_developer_instructions": "developer_instructions",
}
# Other tables may have keys of their own called `instructions` or the like.
_PLAIN_TABLES = ("skills", "history", "tools", "notice", "tui", "sandbox_workspace_write", "shell_environment_policy")
_PLAIN_MAPS = ("projects", "mcp_servers")


@cached
def ignored_settings(project: Project, config: Config) -> Graph:
    found = [(layer.file, _in_layer(project, config, layer)) for layer in config.layers if layer.file.values]
    found.append((config.requirements, _in_requirements(config.requirements)))
    problems = (
        Problem(Code.IGNORED_SETTING, file.place(*keys), f"Codex ignores {'.'.join(keys)}: {why}.", fix)
        for file, settings in found
        for keys, why, fix in settings
    )
    return Graph(problems=tuple(problems))


def _in_layer(project: Project, config: Config, layer: Layer) -> Iterator[_Ignored]:
    yield from _unknown_keys(layer.file)
    yield from _below_a_header(layer.file)
    yield from _fallback_paths(layer.file)
    if layer.scope is Scope.PROJECT:
        yield from _not_for_projects(project, config, layer.file)
    rules = layer.file.get("skills", "config")
    if rules and layer != config.user:
        fix = "Move the entries there, or set policy.allow_implicit_invocation in the skill's agents/openai.yaml."
        yield ("skills", "config"), f"it counts only in {project.display_path(config.user.file.path)}", fix
    elif isinstance(rules, list):
        yield from _void_skill_rules(project, layer, [rule for rule in rules if isinstance(rule, dict)])


def _unknown_keys(file: TomlFile) -> Iterator[_Ignored]:
    for key in file.values:
        if meant := _RETIRED.get(key) or _misspelling_of(key):
            yield (key,), "config.toml has no such key", f"Rename it to {meant}."


def _misspelling_of(key: str) -> str | None:
    if key in CONTEXT_KEYS or len(key) > 40 or not any(word in key.lower() for word in ("proj", "doc", "instr")):
        return None
    from difflib import get_close_matches

    return next(iter(get_close_matches(key.lower(), CONTEXT_KEYS, 1, 0.85)), None)


def _below_a_header(file: TomlFile) -> Iterator[_Ignored]:
    for keys, _ in (*matching(file.values, "*.*"), *matching(file.values, "*.*.*")):
        if keys[-1] not in CONTEXT_KEYS:
            continue
        fix = f"Move {keys[-1]} above the file's first [table] header."
        if keys[0] == "profiles":
            yield keys, "[profiles] tables have no effect", fix
        elif keys[-1].startswith("project_") or keys[0] in (_PLAIN_TABLES if len(keys) == 2 else _PLAIN_MAPS):
            yield keys, "a key below a [table] header belongs to that table", fix


def _fallback_paths(file: TomlFile) -> Iterator[_Ignored]:
    key = "project_doc_fallback_filenames"
    names = file.get(key)
    if isinstance(names, list) and (slashed := [name for name in names if isinstance(name, str) and "/" in name]):
        fix = "Use a bare file name, or make AGENTS.md a link to the file."
        yield (key,), f"a name with a slash is never tried ({', '.join(slashed[:5])})", fix


def _not_for_projects(project: Project, config: Config, file: TomlFile) -> Iterator[_Ignored]:
    user = project.display_path(config.user.file.path)
    markers = file.get("project_root_markers")
    if markers is not None and markers != config.user.file.values.get("project_root_markers", list(DEFAULT_MARKERS)):
        yield ("project_root_markers",), "the root is found before a project's config is read", f"Move it to {user}."
    if "profile" in file.values:
        yield ("profile",), "a project cannot select a profile", "Write the profile's settings in this file instead."


def _void_skill_rules(project: Project, layer: Layer, rules: list[dict[str, object]]) -> Iterator[_Ignored]:
    for number, rule in enumerate(rules, 1):
        path = rule.get("path")
        if ("name" in rule) == ("path" in rule):
            yield ("skills", "config"), f"entry {number} needs exactly one of name and path", "Give it one of them."
        elif isinstance(path, str) and project.tree.is_folder(layer.path_from(project, path)):
            fix = f"Change the path to {paths.join(path, 'SKILL.md')}."
            yield ("skills", "config"), f"entry {number} names a folder, not a SKILL.md", fix


def _in_requirements(file: TomlFile) -> Iterator[_Ignored]:
    for key in (*CONTEXT_KEYS, "skills"):
        if key in file.values:
            yield (key,), "requirements.toml is not a config layer", "Move it to managed_config.toml."
