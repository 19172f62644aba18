"""Starts Gemini CLI with a home of its own that holds only what decides context, and takes its request apart."""

import json
import os
import re
from collections.abc import Collection, Iterator
from typing import Any

from ctxtest.agents.gemini.extensions import ENABLEMENT, INSTALLATION, MANIFEST, git_block, load_extensions
from ctxtest.agents.gemini.imports import failure_mark, read_document
from ctxtest.agents.gemini.instructions import files_in, memory_files, memory_folder, prompt_file
from ctxtest.agents.gemini.settings import (
    PROJECT_FILE,
    Layers,
    Settings,
    expand_variables,
    included_folders,
    literal_path,
    load_settings,
    path_with_home,
    read_config,
    system_files,
    usual_system_files,
)
from ctxtest.agents.gemini.skills import SKILL_FOLDERS
from ctxtest.agents.kit.repository import marked_folder
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.formats.javascript import WHITESPACE
from ctxtest.formats.json_file import JsonFile
from ctxtest.formats.text import UTF8, read_text
from ctxtest.graph import Kind, Place, Scope, State
from ctxtest.runs.agents.recipe import DUMMY_KEY, Body, Piece, Role, Stage, Start, Unrecognised, predicted_pieces

PROGRAM = "gemini"
MUST_BE_TRUSTED = True

_HOME = "home"
_CONTEXT_KEYS = ("context", "skills")
_FOLDER = f"{_HOME}/.gemini"
_PROJECT_KEYS = (*_CONTEXT_KEYS, "hooks", "mcpServers")
_SLUG = "project"
_PROSE = (".md", ".mdx", ".markdown", ".txt")
_FIXED = {
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "hooksConfig": {"enabled": False},
}
_MIGRATED_KEY = ("context", "fileFiltering", "disableFuzzySearch")
# Wider than any parser of these files, since a name too many does no harm.
_VARIABLE_NAME = r"(?a)(?<![\w.-])([\w.-]++)[^\w=:]*+[=:]"

_CONTEXT = re.compile(r"(?s)--- Context from: ([^\n]+) ---\n(.*?)\n--- End of Context from: \1 ---")
_FLAT_FILE = re.compile(r"(?s)--- File: ([^\n]+) ---\n(.*?)\n--- End of File: \1 ---")
_IMPORT_MARK = re.compile(r"<!-- (Imported|End of import) from: ([^ \t\r\n]+) -->")
_FAILED_IMPORT = re.compile(r"<!-- Import failed: ([^ \t\r\n]+) - .*? -->")
_SKILL_LIST = re.compile(r"(?s)<available_skills>\n(.*?)\n</available_skills>")
_SKILL = re.compile(r"(?s)<name>(.*?)</name>\s*<description>(.*?)</description>\s*<location>(.*?)</location>")
_AFTER_PROMPT = re.compile(r"(?m)^(?:# Contextual Instructions \(|---\n\n<loaded_context>)")

_StagedFolders = dict[str, str]
"""From a folder of the user's to its relative path in the stage."""


def prepare(stage: Stage) -> Start:
    """Return the arguments and variables that keep the project from running anything. Raises where none can."""
    settings = load_settings(stage.project, stage.cwd)
    _refuse_system_settings(stage)
    if settings.project_file is None:
        raise stage.refusal(Place(settings.user_folder), "Gemini CLI would take your own settings for the project's")
    _refuse_project_settings(stage, settings, settings.project_file)
    _fill_home(stage, settings)
    own = {
        "GEMINI_CLI_HOME": stage.path(_HOME),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_SYSTEM_MD": prompt_file(stage.project, settings) or "",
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
    for path in (*system_files(project, stage.cwd), *usual_system_files(project, stage.cwd)):
        if project.tree.is_present(path):
            raise stage.refusal(Place(path), "system settings outrank ours, and could run a program")


def _refuse_project_settings(stage: Stage, settings: Settings, file: JsonFile) -> None:
    if file.unreadable:
        raise stage.refusal(Place(file.path), "it cannot be read, so what it runs is unknown")
    for key in file.values:
        if key not in _PROJECT_KEYS:
            because = f"`{key}` outranks our settings, and could run a program or redirect the request"
            raise stage.refusal(file.place(key), because)
    if file.get(*_MIGRATED_KEY) is not None:
        because = f"Gemini CLI would rewrite the file to replace `{'.'.join(_MIGRATED_KEY)}`"
        raise stage.refusal(file.place(*_MIGRATED_KEY), because)
    for key in _CONTEXT_KEYS:
        text = json.dumps(file.get(key))
        if expand_variables(text, settings.layers.env) != expand_variables(text, {}):
            raise stage.refusal(file.place(key), f"`{key}` uses a variable, and passing one on could run a program")


def _blanked(stage: Stage, own: dict[str, str]) -> dict[str, str]:
    """Return a harmless value for each variable that a `.env` file could set.

    A `.env` file sets only what is unset. Every file that could be chosen counts, not only the predicted one.
    """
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
        return read_text(stage.project, path, UTF8)
    except Unreadable as error:
        raise stage.refusal(Place(path), "it cannot be read, so which variables it sets is unknown") from error


def _fill_home(stage: Stage, settings: Settings) -> None:
    """Put the user's instructions, skills and the settings that choose them in the stage, and nothing that runs."""
    project = stage.project
    blocks_git = git_block(settings) is not None
    security = {"security": {"auth": {"selectedType": "gemini-api-key"}, "blockGitExtensions": blocks_git}}
    stage.write(f"{_FOLDER}/settings.json", json.dumps(_user_settings(stage, settings) | security | _FIXED))
    for name in SKILL_FOLDERS:
        stage.link(f"{_HOME}/{name}", paths.join(settings.home, name))
    marked = marked_folder(project, settings.user_folder, settings.markers)
    if marked:  # It widens what may be imported.
        holder = _FOLDER if marked == settings.user_folder else _HOME
        os.makedirs(stage.path(f"{holder}/{settings.markers[0]}"), exist_ok=True)
    staged_folders = {settings.home: _HOME}
    files = [*files_in(project, settings.user_folder, settings.names), *memory_files(project, settings)]
    files += _stage_extensions(stage, settings, staged_folders)
    memory = memory_folder(project, settings)
    if memory:
        staged_folders[memory] = f"{_FOLDER}/tmp/{_SLUG}/memory"
        stage.write(f"{_FOLDER}/projects.json", json.dumps({"projects": {stage.cwd: _SLUG}}))
    _stage_instructions(stage, staged_folders, files)


def _stage_instructions(stage: Stage, staged_folders: _StagedFolders, files: list[str]) -> None:
    """Put the user's instruction files in the stage, with all that they import."""
    sent = [node for node in stage.graph.nodes if node.state is State.SENT and node.scope is Scope.USER]
    imports = dict.fromkeys(node.path for node in sent if node.kind is Kind.IMPORT)
    importers = {node.imported_by.path for node in sent if node.imported_by}
    for path in dict.fromkeys([*imports, *files]):
        staged_path = _staged_path(stage, staged_folders, path)
        if staged_path is None or os.path.lexists(stage.path(staged_path)):
            continue
        moved_text = _with_moved_imports(stage, staged_folders, path, imports) if path in importers else None
        if moved_text is not None:
            stage.copy(staged_path, path)  # This records where it came from.
            stage.write(staged_path, moved_text)
        elif path in imports:
            stage.copy(staged_path, path)  # An import's real path must lie in the stage.
        else:
            stage.link(staged_path, path)  # A link keeps a file's identity, by which repeats are dropped.


def _with_moved_imports(
    stage: Stage, staged_folders: _StagedFolders, path: str, imports: Collection[str]
) -> str | None:
    """Return a file's text with its absolute imports pointed at their copies, or None if it has no such import.

    Gemini CLI imports nothing from outside the stage into a file that lies in it.
    """
    document = read_document(stage.project, path)
    parts, position = [], 0
    for each in document.imports:
        if each.path not in imports or each.obstacle or not paths.is_absolute(each.mention.word):
            continue
        if each.path and (staged_path := _staged_path(stage, staged_folders, each.path)):
            parts += [document.text[position : each.mention.start], f"@{stage.path(staged_path)}"]
            position = each.mention.end
    return "".join([*parts, document.text[position:]]) if parts else None


def _user_settings(stage: Stage, settings: Settings) -> dict[str, Any]:
    """Return those of the user's settings that choose context, with variables filled in."""
    project, layers = stage.project, settings.layers
    file = read_config(project, paths.join(settings.home, PROJECT_FILE))
    kept = {key: _expanded(file.get(key), layers) for key in _CONTEXT_KEYS if isinstance(file.get(key), dict)}
    # In the stage, `~` is another folder.
    entries = included_folders(project, layers)
    folders = [path_with_home(project, stage.cwd, settings.home, entry) for entry in entries]
    return kept | {"context": kept.get("context", {}) | {"includeDirectories": folders}}


def _expanded(value: Any, layers: Layers) -> Any:
    if isinstance(value, dict):
        return {key: _expanded(item, layers) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, layers) for item in value]
    return expand_variables(value, layers.env) if isinstance(value, str) else value


def _stage_extensions(stage: Stage, settings: Settings, staged_folders: _StagedFolders) -> list[str]:
    """Put the extensions in the stage without their hooks and servers, and return their instruction files."""
    stage.copy(f"{_FOLDER}/extensions/{ENABLEMENT}", f"{settings.user_folder}/extensions/{ENABLEMENT}")
    extensions = sorted(load_extensions(stage.project, settings)[0], key=lambda each: f"{each.folder}/")
    for index, extension in enumerate(extensions):
        staged_path = staged_folders[extension.folder] = (
            f"{_FOLDER}/extensions/{index:04}"  # Their files are sorted by path.
        )
        manifest = read_config(stage.project, paths.join(extension.folder, MANIFEST))
        kept = {key: manifest.get(key) for key in ("name", "version", "contextFileName") if manifest.get(key)}
        stage.write(f"{staged_path}/{MANIFEST}", json.dumps(kept))
        if extension.is_from_git:  # Gemini CLI drops it unless the source is a URL. This one leads nowhere.
            stage.write(f"{staged_path}/{INSTALLATION}", json.dumps({"type": "git", "source": "file:///none"}))
        stage.link(f"{staged_path}/skills", f"{extension.folder}/skills")
    return [path for extension in extensions for path in extension.context_files]


def _staged_path(stage: Stage, staged_folders: _StagedFolders, path: str) -> str | None:
    """Return the relative path in the stage for a file of the user's, or None if it is in no staged folder."""
    folder = max((folder for folder in staged_folders if paths.is_inside(path, folder)), key=len, default=None)
    if folder is None:
        return None
    relative = paths.relative(path, folder)
    if not path.lower().endswith(_PROSE) or "agents" in relative.lower().split("/"):
        raise stage.refusal(Place(path), "it loads as instructions, but Gemini CLI could also obey it as config")
    return f"{staged_folders[folder]}/{relative}"


def is_main(request: Body) -> bool:
    """Return whether a request is the conversation itself, and no side call."""
    return bool(request.get("tools"))


def expect(stage: Stage) -> list[Piece]:
    """Return the pieces that the request should hold."""
    pieces = [piece._replace(text=_tidy(piece.text or "")) for piece in predicted_pieces(stage.graph)]
    prompt = [piece for piece in pieces if piece.node and piece.node.kind is Kind.CONFIG_TEXT]
    others = [piece for piece in pieces if piece not in prompt and (piece.text or piece.role is Role.SKILL)]
    if not prompt:
        return others
    is_template = len(prompt) > 1 or "${" in (prompt[0].text or "")
    text = None if is_template else prompt[0].text
    return [prompt[0]._replace(role=Role.SYSTEM_PROMPT, text=text), *others]


def extract(stage: Stage, request: Body) -> list[Piece]:
    """Return the pieces that a request holds, by the marks around each file, import and skill."""
    project = stage.project
    system = "".join(part["text"] for part in request["systemInstruction"]["parts"])
    opening = request["contents"][0]["parts"][0]["text"]
    if not opening.startswith("<session_context>"):
        raise Unrecognised("its first message has no <session_context>")
    base_prompt = _AFTER_PROMPT.split(system, maxsplit=1)[0]
    pieces = list(_skills(base_prompt))
    prompt_path = prompt_file(project, load_settings(project, stage.cwd))
    if prompt_path:
        pieces.append(Piece(_tidy(base_prompt), prompt_path, role=Role.SYSTEM_PROMPT))
    for path, text in _CONTEXT.findall(system) + _CONTEXT.findall(opening):
        is_flat = text.startswith(f"--- File: {paths.parent(path)} ---\n")
        parts = _flat_parts(path, text) if is_flat else _tree_parts(project, path, text)
        for file, part in parts:
            tidy = _tidy(_with_own_imports(stage, part))
            if tidy:
                pieces.append(Piece(tidy, file))
    return pieces


def _with_own_imports(stage: Stage, text: str) -> str:
    """Return the text with the user's paths in the imports that were pointed at the stage. `flat` sends them."""
    return re.sub(rf"(?<=@){re.escape(stage.folder)}/\S+", lambda found: stage.original(found[0]), text)


def _skills(prompt: str) -> Iterator[Piece]:
    for name, description, path in _SKILL.findall("".join(_SKILL_LIST.findall(prompt)[:1])):
        if not paths.parent(paths.parent(path)).endswith("/builtin"):
            yield Piece(_tidy(description), path, name, Role.SKILL)


def _flat_parts(top: str, text: str) -> Iterator[tuple[str, str]]:
    """Yield each file and its text, from a top file in the `flat` format."""
    for index, (path, part) in enumerate(_FLAT_FILE.findall(text)):
        yield path if index else top, part  # The first is labelled with its folder.


def _tree_parts(project: Project, top: str, text: str) -> Iterator[tuple[str, str]]:
    """Yield each piece of text and its file, from a top file in the `tree` format."""
    text = _FAILED_IMPORT.sub(lambda found: failure_mark(found[1]), text)
    chain, position = [top], 0
    for mark in _IMPORT_MARK.finditer(text):
        yield chain[-1], text[position : mark.start()]
        position = mark.end()
        if mark[1] == "Imported":
            chain.append(literal_path(project, paths.parent(chain[-1]), mark[2]))
        elif len(chain) > 1:
            chain.pop()
    yield chain[-1], text[position:]


def _tidy(text: str) -> str:
    """Return text as the system prompt has it, where runs of blank lines shrink to one."""
    return re.sub(r"\n{3,}", "\n\n", text).strip(WHITESPACE)
