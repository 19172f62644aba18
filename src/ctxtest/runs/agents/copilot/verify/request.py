"""Where the context stands in Copilot CLI's request."""

import re
from collections.abc import Iterator
from html import unescape

from ctxtest.agents.copilot.places import locate
from ctxtest.files import paths
from ctxtest.graph import Scope
from ctxtest.runs.agents.copilot.verify.start import project_skill_folders
from ctxtest.runs.agents.recipe import Body, Piece, Role, Stage, Unrecognised, predicted_pieces, strings

_WRAPPERS = r'</?custom_instruction>|<imported_custom_instruction source="[^\n>]*>|</imported_custom_instruction>'
_SKIPPED_IMPORT = r'\n\n<imported_custom_instruction source="[^\n>]*/>'
_TABLE = r"(?m)^Here is a list of (nested AGENTS\.md|instruction) files that contain .*\n(?:[^|\n].*\n)*((?:\|.*\n)+)"
_ROW = r"(?m)^\| .*? \| '(.*?)' \| (.*) \|$"
_SKILL = r"(?s)<name>(.*?)</name>\s*<description>(.*?)</description>\s*<location>(.*?)</location>"
_BUILT_IN_SKILLS = ("customize-cloud-agent", "github-pr-media")


def is_main(request: Body) -> bool:
    return bool(request.get("tools"))


def expect(stage: Stage) -> list[Piece]:
    added = project_skill_folders(stage)
    return [_as_sent(piece, added) for piece in predicted_pieces(stage.graph)]


def _as_sent(piece: Piece, added: list[str]) -> Piece:
    text, node = piece.text or "", piece.node
    if node and piece.role is Role.SKILL:
        # The config folder reaches these through `skillDirectories`, which changes their place in the list.
        is_moved = node.scope is Scope.USER or any(paths.is_inside(node.path, folder) for folder in added)
        return piece._replace(shuffled="moved" if is_moved else "")
    if piece.role is Role.SUBAGENT or (node and node.is_mention):
        return piece._replace(text=" ".join(text.split()), shuffled="agents" if piece.name else "")
    return piece._replace(text=re.sub(_WRAPPERS, "\n", text))


def extract(stage: Stage, request: Body) -> list[Piece]:
    system = "".join(text for m in request.get("messages", ()) if m.get("role") == "system" for text in strings(m))
    tools, _, rest = system.partition("\n</tools>\n")
    custom, found, _ = rest.rpartition("<system_notifications>\n")
    if not found:
        raise Unrecognised("the system prompt has no </tools> with <system_notifications> after it")
    return [*_skills(tools), *_instructions(stage, custom), *_subagents(request)]


def _skills(text: str) -> Iterator[Piece]:
    for name, description, location in re.findall(_SKILL, text.partition("<available_skills>")[2]):
        if location != "builtin":
            yield Piece(unescape(description), name=unescape(name), role=Role.SKILL)
    if more := re.search(r"(?m)^Additional skills available \(invoke by name\): (.*)", text):
        yield from (
            Piece("", name=name, role=Role.SKILL) for name in more[1].split(", ") if name not in _BUILT_IN_SKILLS
        )


def _instructions(stage: Stage, text: str) -> Iterator[Piece]:
    yield Piece(re.sub(_WRAPPERS, "\n", re.sub(_TABLE, "\n", re.sub(_SKIPPED_IMPORT, "", text))))
    ends = locate(stage.project, stage.cwd).ends
    unclaimed = {node.path for node in stage.graph.nodes if node.is_mention}
    # The other table only names AGENTS.md files.
    for rows in (rows for kind, rows in re.findall(_TABLE, text) if kind == "instruction"):
        for route, description in re.findall(_ROW, rows):
            # A row does not say whether its path starts at the root or at the start folder.
            candidates = [paths.normalize(paths.join(folder, _from_cell(route))) for folder in ends]
            path = next((path for path in candidates if path in unclaimed), candidates[0])
            unclaimed.discard(path)
            yield Piece(" ".join(_from_cell(description).split()), path)


def _from_cell(text: str) -> str:
    return re.sub(r"\\([\\|])", r"\1", text)


def _subagents(request: Body) -> Iterator[Piece]:
    for text in strings(request.get("tools")):
        entries = re.split(r"(?m)^- \*\*(.*?)\*\*: ", text.partition("User-provided custom agents:\n")[2])
        for name, description in zip(entries[1::2], entries[2::2], strict=True):
            yield Piece(" ".join(description.split()), name=name, role=Role.SUBAGENT)
