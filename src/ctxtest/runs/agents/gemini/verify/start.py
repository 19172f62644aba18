"""The command line and variables that keep the project from running anything, and the cases in which none can."""

import json
import re

from ctxtest.agents.gemini.environment import expand
from ctxtest.agents.gemini.json_file import JsonFile
from ctxtest.agents.gemini.settings import Settings, load_settings, system_files
from ctxtest.agents.gemini.system_prompt import prompt_file
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Place
from ctxtest.runs.agents.gemini.verify.home import CONTEXT_KEYS, HOME, fill_home
from ctxtest.runs.agents.recipe import DUMMY_KEY, Stage, Start

_PROJECT_KEYS = (*CONTEXT_KEYS, "hooks", "mcpServers")
_MIGRATED_KEY = ("context", "fileFiltering", "disableFuzzySearch")
# Wider than any parser of these files, since a name too many does no harm.
_VARIABLE_NAME = r"(?a)(?<![\w.-])([\w.-]++)[^\w=:]*+[=:]"


def prepare(stage: Stage) -> Start:
    settings = load_settings(stage.project, stage.cwd)
    _refuse_system_settings(stage)
    if settings.project is None:
        raise stage.refusal(Place(settings.user_folder), "Gemini CLI would take your own settings for the project's")
    _refuse_project_settings(stage, settings, settings.project)
    fill_home(stage, settings)
    own = {
        "GEMINI_CLI_HOME": stage.path(HOME),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_SYSTEM_MD": prompt_file(settings) or "",
        "GEMINI_API_KEY": DUMMY_KEY,
        "GEMINI_MODEL": "pro",  # Naming a model skips the routing call.
        "GOOGLE_GEMINI_BASE_URL": stage.url,
        # Its proxy client tunnels even plain HTTP, which the recorder refuses.
        "NO_PROXY": stage.url.removeprefix("http://"),
    }
    unused_server = "none-" + stage.prompt.split()[-1]
    return Start(["--allowed-mcp-server-names", unused_server, "-p", stage.prompt], _blanked(stage, own) | own)


def _refuse_system_settings(stage: Stage) -> None:
    project = stage.project
    without_variables = Project(project.tree, project.machine._replace(env={}), project.root)
    for path in (*system_files(project, stage.cwd), *system_files(without_variables, stage.cwd)):
        if project.tree.is_present(path):
            raise stage.refusal(Place(path), "system settings outrank ours, and could run a program")


def _refuse_project_settings(stage: Stage, settings: Settings, file: JsonFile) -> None:
    if file.graph.gaps:
        raise stage.refusal(Place(file.path), "it cannot be read, so what it runs is unknown")
    for key in file.values:
        if key not in _PROJECT_KEYS:
            because = f"`{key}` outranks our settings, and could run a program or redirect the request"
            raise stage.refusal(file.place(key), because)
    if file.get(*_MIGRATED_KEY) is not None:
        because = f"Gemini CLI would rewrite the file to replace `{'.'.join(_MIGRATED_KEY)}`"
        raise stage.refusal(file.place(*_MIGRATED_KEY), because)
    for key in CONTEXT_KEYS:
        if expand(text := json.dumps(file.get(key)), settings.layers.env) != expand(text, {}):
            raise stage.refusal(file.place(key), f"`{key}` uses a variable, and passing one on could run a program")


def _blanked(stage: Stage, own: dict[str, str]) -> dict[str, str]:
    """A `.env` file sets only what is unset. Every file that could be chosen counts, not only the predicted one."""
    names: set[str] = set()
    for folder in paths.upwards(stage.cwd):
        for path in (paths.join(folder, ".env"), paths.join(folder, ".gemini/.env")):
            if stage.project.tree.is_present(path):
                names.update(re.findall(_VARIABLE_NAME, _env_text(stage, path)))
    # A proxy variable in another case would replace ours, so it gets our value.
    ours = {name.lower(): value for name, value in {**stage.env, **own}.items()}
    return {name: ours.get(name.lower(), "") for name in names}


def _env_text(stage: Stage, path: str) -> str:
    tree = stage.project.tree
    if tree.is_folder(path) or (tree.is_link(path) and not tree.exists(path)):
        return ""
    try:
        return tree.read(path).decode(errors="replace")
    except Unreadable as error:
        raise stage.refusal(Place(path), "it cannot be read, so which variables it sets is unknown") from error
