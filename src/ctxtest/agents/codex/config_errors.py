"""Config that stops Codex from starting. Only the keys that bear on context are checked."""

from collections.abc import Callable, Iterator
from typing import Any

from ctxtest.agents.codex.config import Config
from ctxtest.agents.codex.parts import combine, refusal, unreadable_config
from ctxtest.agents.codex.toml_file import TomlFile
from ctxtest.files.site import Site, cached
from ctxtest.graph import Graph, Place, Reason

Keys = tuple[str, ...]
Expected = tuple[str, Callable[[Any], bool]]


def _is_skill_rule(rule: Any) -> bool:
    return (
        isinstance(rule, dict)
        and isinstance(rule.get("enabled"), bool)
        and all(isinstance(rule.get(key, ""), str) for key in ("name", "path"))
    )


_TEXT: Expected = ("a string", lambda value: isinstance(value, str))
_FLAG: Expected = ("true or false", lambda value: isinstance(value, bool))
_TABLE: Expected = ("a table", lambda value: isinstance(value, dict))
_TEXTS: Expected = ("a list of strings", lambda value: type(value) is list and all(type(v) is str for v in value))

CONTEXT_KEYS: dict[str, Expected] = {
    "project_doc_max_bytes": ("a whole number, 0 or more", lambda value: type(value) is int and value >= 0),
    "project_doc_fallback_filenames": _TEXTS,
    "project_root_markers": _TEXTS,
    "developer_instructions": _TEXT,
    "model_instructions_file": _TEXT,
    "instructions": _TEXT,
}
_TYPES: dict[str, Expected] = {
    **CONTEXT_KEYS,
    **dict.fromkeys(("projects", "projects.*", "features", "skills", "skills.bundled", "memories"), _TABLE),
    **dict.fromkeys(("plugins", "plugins.*", "agents", "mcp_servers", "mcp_servers.*"), _TABLE),
    **dict.fromkeys(("skills.include_instructions", "skills.bundled.enabled", "plugins.*.enabled"), _FLAG),
    **dict.fromkeys(("memories.use_memories", "agents.enabled"), _FLAG),
    **dict.fromkeys(("model", "mcp_servers.*.env.*", "agents.*.description", "agents.*.config_file"), _TEXT),
    **{f"agents.{key}": _TABLE for key in CONTEXT_KEYS},
    "model_context_window": ("a whole number", lambda value: type(value) is int),
    "projects.*.trust_level": ('"trusted" or "untrusted"', lambda value: value in ("trusted", "untrusted")),
    # A few features take a table of options.
    "features.*": ("true or false", lambda value: isinstance(value, bool | dict)),
    "skills.max_context_tokens": ("a whole number above 0", lambda value: type(value) is int and value > 0),
    "skills.config": (
        "[[skills.config]] entries that each set enabled to true or false",
        lambda value: isinstance(value, list) and all(map(_is_skill_rule, value)),
    ),
}


@cached
def config_errors(site: Site, config: Config) -> Graph:
    files = [*(layer.file for layer in config.layers), config.requirements]
    reason = _missing_home(site, config) or _legacy_profile(site, config) or next(_wrong_types(site, config), None)
    return combine([*(file_errors(site, file) for file in files), Graph(refusal=reason)])


def file_errors(site: Site, file: TomlFile, *, trusted: bool = True) -> Graph:
    """Codex reads a project's config as text even without trust, and only then forgives its TOML."""
    graph = Graph(configs=(file.path,) if file.exists else ())
    if file.unreadable:
        return graph._replace(gaps=(unreadable_config(site, file.path, file.unreadable),))
    if file.fault and (trusted or not file.is_text):
        why, place = f"{site.show(file.path)} {file.fault}", Place(file.path, file.fault_line)
        return graph._replace(refusal=refusal(why, "Make it a valid TOML file in UTF-8, or remove it.", place))
    return graph


def _missing_home(site: Site, config: Config) -> Reason | None:
    written = site.machine.env.get("CODEX_HOME")
    if not written or site.tree.is_folder(config.home):
        return None
    return refusal(f"CODEX_HOME is {written}, which is not a folder", "Create the folder, or unset CODEX_HOME.", None)


def _legacy_profile(site: Site, config: Config) -> Reason | None:
    place = config.place("profile")
    if place is None:
        return None
    fix = "Remove the key. Put the profile's settings in NAME.config.toml, and start Codex with --profile NAME."
    return refusal(f"{site.show(place.path)} sets profile, which is no longer supported", fix, place)


def _wrong_types(site: Site, config: Config) -> Iterator[Reason]:
    """Types are checked after the merge, so a higher layer can mask a wrong one."""
    for pattern, (wanted, fits) in _TYPES.items():
        for keys, value in matching(config.values, pattern):
            if not fits(value) and (place := config.place(*keys)):
                fix = f"Make it {wanted}."
                if len(keys) > 1 and keys[-1] in CONTEXT_KEYS:
                    fix = f"Move {keys[-1]} above the file's first [table] header."
                yield refusal(f"{'.'.join(keys)} in {site.show(place.path)} must be {wanted}", fix, place)


def matching(values: Any, pattern: str) -> list[tuple[Keys, Any]]:
    """The values at a dotted path, in which `*` is any key."""
    found: list[tuple[Keys, Any]] = [((), values)]
    for part in pattern.split("."):
        tables = ((keys, value) for keys, value in found if isinstance(value, dict))
        found = [((*keys, key), table[key]) for keys, table in tables for key in table if part in ("*", key)]
    return found
