"""The settings that bear on skills, and the trust that a project's settings wait for."""

from typing import Any, NamedTuple

from ctxtest.agents.copilot.documents import read_text
from ctxtest.agents.copilot.parts import cannot_read
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Gap, Graph, Place, Problem

PROJECT_SETTINGS = ".github/copilot/settings.json"
SKILL_KEYS = ("disabledSkills", "skillDirectories", "ignoredSkillsLocations")


class Settings(NamedTuple):
    path: str
    values: dict[str, Any]
    text: str = ""
    graph: Graph = Graph()

    def strings(self, key: str) -> list[str]:
        value = self.values.get(key)
        return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []

    def place(self, key: str) -> Place:
        return Place(self.path, self.text.count("\n", 0, max(self.text.find(f'"{key}"'), 0)) + 1)


@cached
def load_settings(project: Project, path: str) -> Settings:
    if not project.tree.exists(path) or project.tree.is_folder(path):
        return Settings(path, {})
    from json import JSONDecodeError

    from ctxtest.files.jsonc import parse_jsonc

    try:
        text = read_text(project, path)
        values = parse_jsonc(text, trailing_commas=True) if text.strip() else {}
    except JSONDecodeError as error:
        return _void(Place(path, error.lineno), "it is not valid JSON", "Mend the JSON.")
    except (Unreadable, RecursionError) as error:
        fault = error if isinstance(error, Unreadable) else Unreadable("nested too deeply")
        gap = Gap(cannot_read(project, path, fault), skills=True, removes=True)
        return Settings(path, {}, graph=Graph(gaps=(gap,), configs=(path,)))
    settings = Settings(path, values if isinstance(values, dict) else {}, text, Graph(configs=(path,)))
    for key in SKILL_KEYS:
        if settings.values.get(key) not in (None, settings.strings(key)):
            return _void(settings.place(key), f"`{key}` is not a list of strings", f"Make `{key}` a list of strings.")
    return settings


def _void(place: Place, because: str, fix: str) -> Settings:
    problem = Problem(Code.IGNORED_SETTING, place, f"Copilot CLI ignores this whole file, because {because}.", fix)
    return Settings(place.path, {}, graph=Graph(problems=(problem,), configs=(place.path,)))


def is_trusted(project: Project, user: str, root: str) -> bool:
    """Trust in the start folder alone is not enough for the root's settings."""
    folders = load_settings(project, paths.join(user, "config.json")).strings("trustedFolders")
    return any(paths.is_inside(root, project.tree.resolve(folder)) for folder in folders if paths.is_absolute(folder))


def unused_project_keys(settings: Settings) -> Graph:
    problems = (
        Problem(
            Code.IGNORED_SETTING,
            settings.place(key),
            f"In prompt mode Copilot CLI ignores a project's `{key}`, so those skills are still listed.",
            "Set `disable-model-invocation: true` in each skill, or move the key to ~/.copilot/settings.json.",
        )
        for key in ("disabledSkills", "ignoredSkillsLocations")
        if settings.strings(key)
    )
    return Graph(problems=tuple(problems))
