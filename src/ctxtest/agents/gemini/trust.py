"""Folder trust. Without it a headless run exits before any request."""

from ctxtest.agents.gemini.json_file import JsonFile, read_json
from ctxtest.agents.gemini.parts import locate
from ctxtest.agents.gemini.settings import Layers, Settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.graph import Assumption, Cause, Graph, Place, Reason

_LEVELS = ("TRUST_FOLDER", "TRUST_PARENT", "DO_NOT_TRUST")
_DISTRUST = {"GEMINI_RESTRICTED_MODE": "true", "GEMINI_CLI_TRUST_WORKSPACE": "false"}
_UNANSWERED = Reason(
    Cause.NEEDS_TRUST,
    "Gemini CLI runs headless only in a trusted folder, and this one has no recorded answer.",
    "Trust the folder when Gemini CLI asks, or set GEMINI_CLI_TRUST_WORKSPACE=true. "
    "To test it as trusted, write `assume: {trust: true}` in the contract.",
)


def trust_file(project: Project, settings: Settings) -> str:
    moved = project.machine.env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
    return locate(settings.workspace[0], moved or f"{settings.user_folder}/trustedFolders.json")


def trust(launch: Launch, settings: Settings) -> Graph:
    project, env = launch.project, launch.machine.env
    for name, value in _DISTRUST.items():
        if env.get(name) == value:
            return Graph(refusal=Reason(Cause.EXCLUDED, f"{name}={value} makes every folder untrusted.", "Unset it."))
    personal = Layers(tuple(file for file in settings.layers.files if file is not settings.project), env)
    if env.get("GEMINI_CLI_TRUST_WORKSPACE") == "true" or personal.switched_off("security", "folderTrust", "enabled"):
        return Graph()
    file = read_json(project, trust_file(project, settings))
    if file.graph.refusal or file.graph.gaps:
        return file.graph
    return file.graph._replace(refusal=_refusal(launch, file))


def _refusal(launch: Launch, file: JsonFile) -> Reason | None:
    project, shown = launch.project, launch.project.display_path(file.path)
    for folder, level in file.values.items():
        if level not in _LEVELS:
            fix = "Use TRUST_FOLDER, TRUST_PARENT or DO_NOT_TRUST."
            return Reason(Cause.INVALID, f"{shown} has an unknown trust level.", fix, file.place(folder))
    covering = [folder for folder, level in file.values.items() if _covers(launch, folder, level)]
    if not covering:
        return None if launch.assume(Assumption.TRUST) else _UNANSWERED._replace(place=Place(project.root))
    folder = max(covering, key=lambda folder: len(paths.normalize(folder)))
    if file.values[folder] != "DO_NOT_TRUST":
        return None
    why = f"{shown} marks the folder as DO_NOT_TRUST, and a headless run needs trust."
    return Reason(Cause.EXCLUDED, why, "Change that entry to TRUST_FOLDER.", file.place(folder))


def _covers(launch: Launch, folder: str, level: str) -> bool:
    path = locate(launch.cwd, folder)
    return paths.is_inside(launch.cwd, launch.tree.resolve(paths.parent(path) if level == "TRUST_PARENT" else path))
