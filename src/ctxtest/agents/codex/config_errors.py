"""Config that stops Codex from starting."""

from collections.abc import Iterator

from ctxtest.agents.codex.config import Config
from ctxtest.agents.codex.config_types import CONTEXT_KEYS, mistyped
from ctxtest.agents.codex.parts import refusal, unreadable_config
from ctxtest.agents.codex.toml_file import TomlFile
from ctxtest.agents.kit.nodes import combine
from ctxtest.files.project import Project, cached
from ctxtest.graph import Graph, Place, Reason


@cached
def config_errors(project: Project, config: Config) -> Graph:
    files = [*(layer.file for layer in config.layers), config.requirements]
    reason = (
        _missing_home(project, config) or _legacy_profile(project, config) or next(_wrong_types(project, config), None)
    )
    return combine(
        [
            *(file_errors(project, file) for file in files),
            Graph(refusal=reason or _retired_approval_policy(project, config)),
        ]
    )


def file_errors(project: Project, file: TomlFile, *, trusted: bool = True) -> Graph:
    """Codex reads a project's config as text even without trust, and only then forgives its TOML."""
    graph = Graph(configs=(file.path,) if file.exists else ())
    if file.unreadable:
        return graph._replace(gaps=(unreadable_config(project, file.path, file.unreadable),))
    if file.fault and (trusted or not file.is_text):
        why, place = f"{project.display_path(file.path)} {file.fault}", Place(file.path, file.fault_line)
        return graph._replace(refusal=refusal(why, "Make it a valid TOML file in UTF-8, or remove it.", place))
    return graph


def _missing_home(project: Project, config: Config) -> Reason | None:
    written = project.machine.env.get("CODEX_HOME")
    if not written or project.tree.is_folder(config.home):
        return None
    return refusal(f"CODEX_HOME is {written}, which is not a folder", "Create the folder, or unset CODEX_HOME.", None)


def _legacy_profile(project: Project, config: Config) -> Reason | None:
    place = config.place("profile")
    if place is None:
        return None
    fix = "Remove the key. Put the profile's settings in NAME.config.toml, and start Codex with --profile NAME."
    return refusal(f"{project.display_path(place.path)} sets profile, which is no longer supported", fix, place)


def _wrong_types(project: Project, config: Config) -> Iterator[Reason]:
    """Types are checked after the merge, so a higher layer can mask a wrong one."""
    for keys, wanted in mistyped(config.values):
        if place := config.place(*keys):
            fix = f"Make it {wanted}."
            if len(keys) > 1 and keys[-1] in CONTEXT_KEYS:
                fix = f"Move {keys[-1]} above the file's first [table] header."
            yield refusal(f"{'.'.join(keys)} in {project.display_path(place.path)} must be {wanted}", fix, place)


def _retired_approval_policy(project: Project, config: Config) -> Reason | None:
    place = config.place("approval_policy")
    if place is None or config.get("approval_policy", default="") != "untrusted":
        return None
    why = f'{project.display_path(place.path)} sets approval_policy to "untrusted", which is no longer supported'
    return refusal(why, 'Remove the key, or make it "on-request".', place)
