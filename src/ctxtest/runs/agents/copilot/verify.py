"""Starts Copilot CLI with a config folder that trusts no project, so no hook or server runs, and reads its request."""

import json
import os
import re
from collections.abc import Iterator
from html import unescape

from ctxtest.agents.copilot.language_servers import NAMED_SERVER
from ctxtest.agents.copilot.settings import Places, load_settings, locate, project_settings
from ctxtest.files import paths
from ctxtest.findings import Code
from ctxtest.graph import Kind, Place, Scope, State
from ctxtest.runs.agents.recipe import (
    DUMMY_KEY,
    Body,
    Piece,
    Role,
    Stage,
    Start,
    Unrecognised,
    predicted_pieces,
    strings,
)

PROGRAM = "copilot"
MUST_BE_TRUSTED = False

_HOME = "copilot"
_LINKED = ("instructions", "skills", "agents")
_PASSED_ON = ("COPILOT_CUSTOM_INSTRUCTIONS_DIRS", "COPILOT_SKILLS_DIRS", "SSL_CERT_DIR", "SSL_CERT_FILE")
_UNINSTALLED_CERTIFICATES = "/usr/share/ca-certificates/mozilla"

_WRAPPERS = r'</?custom_instruction>|<imported_custom_instruction source="[^\n>]*>|</imported_custom_instruction>'
_SKIPPED_IMPORT = r'\n\n<imported_custom_instruction source="[^\n>]*/>'
_TABLE = r"(?m)^Here is a list of (nested AGENTS\.md|instruction) files that contain .*\n(?:[^|\n].*\n)*((?:\|.*\n)+)"
_ROW = r"(?m)^\| .*? \| '(.*?)' \| (.*) \|$"
_SKILL = r"(?s)<name>(.*?)</name>\s*<description>(.*?)</description>\s*<location>(.*?)</location>"
_BUILT_IN_SKILLS = ("customize-cloud-agent", "github-pr-media")


def prepare(stage: Stage) -> Start:
    """Return the arguments and variables of the run, after filling its config folder."""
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
    """Return the project's `skillDirectories`, if the prediction takes the project as trusted."""
    if any(problem.code is Code.NEEDS_TRUST for problem in stage.graph.problems):
        return []
    root = locate(stage.project, stage.cwd).root
    folders = project_settings(stage.project, root).strings("skillDirectories")
    return [stage.project.machine.path_from(folder, root, expands_home=False) for folder in folders]


def _refuse_policy(stage: Stage) -> None:
    folder = stage.project.machine.managed_folder(
        linux="/etc/github-copilot",
        macos="/Library/Application Support/GitHubCopilot",
        windows="C:/ProgramData/GitHub/Copilot",
    )
    if stage.project.tree.exists(folder):
        raise stage.refusal(Place(folder), "managed settings may run hooks that nothing turns off")


def _copy_instructions(stage: Stage, user: str) -> None:
    """Copy the user's instructions. An import must really lie inside the config folder, so links will not do."""
    stage.copy(f"{_HOME}/copilot-instructions.md", paths.join(user, "copilot-instructions.md"))
    for node in stage.graph.nodes:
        if node.scope is not Scope.USER or node.state is not State.SENT:
            continue
        relative_path = paths.relative(node.path, user)
        if node.kind is Kind.INSTRUCTION:
            stage.copy(f"{_HOME}/copilot-instructions.md", node.path)
        elif node.kind is Kind.IMPORT:
            if not relative_path.lower().endswith((".md", ".txt")) or ".." in relative_path.split("/"):
                because = f"a copy of the imported {stage.project.display_path(node.path)} could act as config"
                raise stage.refusal(node.imported_by or Place(node.path), because)
            top = relative_path.partition("/")[0]
            whole = top if top in _LINKED else relative_path
            stage.copy(f"{_HOME}/{whole}", paths.join(user, whole))


def _skill_settings(stage: Stage, places: Places) -> dict[str, list[str]]:
    """Return the settings under which the run finds the same skills as the user's own config folder."""
    machine = stage.project.machine
    settings = load_settings(stage.project, paths.join(places.user, "settings.json"))
    # COPILOT_HOME turns ~/.agents/skills off, and an untrusted project's folders do not count.
    shared = [] if machine.env.get("COPILOT_HOME") else [paths.join(machine.home, ".agents/skills")]
    ignored = [machine.path_from(each, "") for each in settings.strings("ignoredSkillsLocations")]
    staged = [stage.path(_HOME) + each[len(places.user) :] for each in ignored if paths.is_inside(each, places.user)]
    return {
        "disabledSkills": settings.strings("disabledSkills"),
        "skillDirectories": [*project_skill_folders(stage), *shared, *settings.strings("skillDirectories")],
        "ignoredSkillsLocations": [*ignored, *staged],
    }


def is_main(request: Body) -> bool:
    """Return whether a request is the conversation itself, and no side call."""
    return bool(request.get("tools"))


def expect(stage: Stage) -> list[Piece]:
    """Return the pieces that the request should hold."""
    added = project_skill_folders(stage)
    return [_as_sent(piece, added) for piece in predicted_pieces(stage.graph)]


def _as_sent(piece: Piece, added: list[str]) -> Piece:
    """Return a predicted piece in the form that `extract` gives. `added` are the project's own skill folders."""
    text = piece.text or ""
    node = piece.node
    if node and node.reason == NAMED_SERVER:
        return piece._replace(not_compared="The names of language servers are not compared.")
    if node and piece.role is Role.SKILL:
        # The config folder reaches these through `skillDirectories`, which changes their place in the list.
        is_moved = node.scope is Scope.USER or any(paths.is_inside(node.path, folder) for folder in added)
        return piece._replace(shuffled="moved" if is_moved else "")
    if piece.role is Role.SUBAGENT or (node and node.is_mention):
        return piece._replace(text=" ".join(text.split()), shuffled="agents" if piece.name else "")
    return piece._replace(text=re.sub(_WRAPPERS, "\n", text))


def extract(stage: Stage, request: Body) -> list[Piece]:
    """Return the pieces that a request holds."""
    messages = [message for message in request.get("messages", ()) if message.get("role") == "system"]
    system = "".join(text for message in messages for text in strings(message))
    tools, _, rest = system.partition("\n</tools>\n")
    custom, found, _ = rest.rpartition("<system_notifications>\n")
    if not found:
        raise Unrecognised("the system prompt has no </tools> with <system_notifications> after it")
    return [*_skills(tools), *_instructions(stage, custom), *_subagents(request)]


def _skills(text: str) -> Iterator[Piece]:
    for name, description, location in re.findall(_SKILL, text.partition("<available_skills>")[2]):
        if location != "builtin":
            yield Piece(unescape(description), name=unescape(name), role=Role.SKILL)
    by_name_alone = re.search(r"(?m)^Additional skills available \(invoke by name\): (.*)", text)
    if by_name_alone:
        for name in by_name_alone[1].split(", "):
            if name not in _BUILT_IN_SKILLS:
                yield Piece("", name=name, role=Role.SKILL)


def _instructions(stage: Stage, text: str) -> Iterator[Piece]:
    """Yield the text of all instructions as one piece, and then a piece for each row of the table of scoped files."""
    own_text = re.sub(_SKIPPED_IMPORT, "", text)
    own_text = re.sub(_TABLE, "\n", own_text)
    yield Piece(re.sub(_WRAPPERS, "\n", own_text))

    ends = locate(stage.project, stage.cwd).ends
    unclaimed = {node.path for node in stage.graph.nodes if node.is_mention and node.reason != NAMED_SERVER}
    for kind, rows in re.findall(_TABLE, text):
        if kind != "instruction":  # The other table only names AGENTS.md files.
            continue
        for relative_path, description in re.findall(_ROW, rows):
            # A row does not say whether its path starts at the root or at the start folder.
            candidates = [paths.normalize(paths.join(folder, _from_cell(relative_path))) for folder in ends]
            path = next((path for path in candidates if path in unclaimed), candidates[0])
            unclaimed.discard(path)
            yield Piece(" ".join(_from_cell(description).split()), path)


def _from_cell(text: str) -> str:
    """Return the text of a Markdown table's cell, without its escapes."""
    return re.sub(r"\\([\\|])", r"\1", text)


def _subagents(request: Body) -> Iterator[Piece]:
    for text in strings(request.get("tools")):
        listing = text.partition("User-provided custom agents:\n")[2]
        entries = re.split(r"(?m)^- \*\*(.*?)\*\*: ", listing)
        names = entries[1::2]
        descriptions = entries[2::2]
        for name, description in zip(names, descriptions, strict=True):
            yield Piece(" ".join(description.split()), name=name, role=Role.SUBAGENT)
