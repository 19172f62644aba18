"""The config folder and the command line."""

import json
import os

from ctxtest.agents.copilot.places import Places, locate
from ctxtest.agents.copilot.settings import PROJECT_SETTINGS, load_settings
from ctxtest.files import paths
from ctxtest.findings import Code
from ctxtest.graph import Kind, Place, Scope, State
from ctxtest.runs.agents.recipe import DUMMY_KEY, Stage, Start

_HOME = "copilot"
_LINKED = ("instructions", "skills", "agents")
_PASSED_ON = ("COPILOT_CUSTOM_INSTRUCTIONS_DIRS", "COPILOT_SKILLS_DIRS", "SSL_CERT_DIR", "SSL_CERT_FILE")
_UNINSTALLED_CERTIFICATES = "/usr/share/ca-certificates/mozilla"


def prepare(stage: Stage) -> Start:
    places = locate(stage.project, stage.cwd)
    _refuse_policy(stage)
    _copy_instructions(stage, places.user)
    for name in _LINKED:
        if not os.path.exists(stage.path(f"{_HOME}/{name}")):
            stage.link(f"{_HOME}/{name}", paths.join(places.user, name))
    stage.write(f"{_HOME}/settings.json", json.dumps(_skill_settings(stage, places)))
    # It needs root certificates to start, even for plain HTTP.
    certificates = {} if os.path.isdir("/etc/ssl") else {"SSL_CERT_DIR": _UNINSTALLED_CERTIFICATES}
    own = {
        "COPILOT_HOME": stage.path(_HOME),
        "COPILOT_CACHE_HOME": stage.path("cache"),
        "COPILOT_PROVIDER_BASE_URL": f"{stage.url}/v1",
        "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
        "COPILOT_MODEL": "mock",
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
    }
    return Start(["-p", stage.prompt], certificates | stage.variables(*_PASSED_ON) | own)


def project_skill_folders(stage: Stage) -> list[str]:
    """Those of the project's `skillDirectories`, if the prediction takes the project as trusted."""
    if any(problem.code is Code.NEEDS_TRUST for problem in stage.graph.problems):
        return []
    root = locate(stage.project, stage.cwd).root
    folders = load_settings(stage.project, paths.join(root, PROJECT_SETTINGS)).strings("skillDirectories")
    return [paths.normalize(paths.join(root, folder)) for folder in folders]


def _refuse_policy(stage: Stage) -> None:
    folder = stage.project.machine.managed_folder(
        linux="/etc/github-copilot",
        macos="/Library/Application Support/GitHubCopilot",
        windows="C:/ProgramData/GitHub/Copilot",
    )
    if stage.project.tree.exists(folder):
        raise stage.refusal(Place(folder), "managed settings may run hooks that nothing turns off")


def _copy_instructions(stage: Stage, user: str) -> None:
    """An import must really lie inside the config folder, so links will not do."""
    stage.copy(f"{_HOME}/copilot-instructions.md", paths.join(user, "copilot-instructions.md"))
    for node in stage.graph.nodes:
        if node.scope is not Scope.USER or node.state is not State.SENT:
            continue
        route = paths.relative(node.path, user)
        if node.kind is Kind.INSTRUCTION:
            stage.copy(f"{_HOME}/copilot-instructions.md", node.path)
        elif node.kind is Kind.IMPORT:
            if not route.lower().endswith((".md", ".txt")) or ".." in route.split("/"):
                because = f"a copy of the imported {stage.project.display_path(node.path)} could act as config"
                raise stage.refusal(node.imported_by or Place(node.path), because)
            whole = top if (top := route.partition("/")[0]) in _LINKED else route
            stage.copy(f"{_HOME}/{whole}", paths.join(user, whole))


def _skill_settings(stage: Stage, places: Places) -> dict[str, list[str]]:
    machine, settings = stage.project.machine, load_settings(stage.project, paths.join(places.user, "settings.json"))
    # COPILOT_HOME turns ~/.agents/skills off, and an untrusted project's folders do not count.
    shared = [] if machine.env.get("COPILOT_HOME") else [paths.join(machine.home, ".agents/skills")]
    ignored = [paths.normalize(machine.expand_home(each)) for each in settings.strings("ignoredSkillsLocations")]
    staged = [stage.path(_HOME) + each[len(places.user) :] for each in ignored if paths.is_inside(each, places.user)]
    return {
        "disabledSkills": settings.strings("disabledSkills"),
        "skillDirectories": [*project_skill_folders(stage), *shared, *settings.strings("skillDirectories")],
        "ignoredSkillsLocations": [*ignored, *staged],
    }
