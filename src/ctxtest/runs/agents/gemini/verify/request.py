"""Takes Gemini CLI's request apart, by the marks that it puts around each file, import and skill."""

import re
from collections.abc import Iterator

from ctxtest.agents.gemini.imports import failure_mark
from ctxtest.agents.gemini.parts import BLANKS, locate
from ctxtest.agents.gemini.settings import load_settings
from ctxtest.agents.gemini.system_prompt import prompt_file
from ctxtest.files import paths
from ctxtest.graph import Kind
from ctxtest.runs.agents.recipe import Body, Piece, Role, Stage, Unrecognised, predicted_pieces

_CONTEXT = re.compile(r"(?s)--- Context from: ([^\n]+) ---\n(.*?)\n--- End of Context from: \1 ---")
_FLAT_FILE = re.compile(r"(?s)--- File: ([^\n]+) ---\n(.*?)\n--- End of File: \1 ---")
_IMPORT_MARK = re.compile(r"<!-- (Imported|End of import) from: ([^ \t\r\n]+) -->")
_FAILED_IMPORT = re.compile(r"<!-- Import failed: ([^ \t\r\n]+) - .*? -->")
_SKILL_LIST = re.compile(r"(?s)<available_skills>\n(.*?)\n</available_skills>")
_SKILL = re.compile(r"(?s)<name>(.*?)</name>\s*<description>(.*?)</description>\s*<location>(.*?)</location>")
_AFTER_PROMPT = re.compile(r"(?m)^(?:# Contextual Instructions \(|---\n\n<loaded_context>)")


def is_main(request: Body) -> bool:
    return bool(request.get("tools"))


def expect(stage: Stage) -> list[Piece]:
    pieces = [piece._replace(text=_tidy(piece.text or "")) for piece in predicted_pieces(stage.graph)]
    prompt = [piece for piece in pieces if piece.node and piece.node.kind is Kind.CONFIG_TEXT]
    others = [piece for piece in pieces if piece not in prompt and (piece.text or piece.role is Role.SKILL)]
    if not prompt:
        return others
    is_template = len(prompt) > 1 or "${" in (prompt[0].text or "")
    return [prompt[0]._replace(role=Role.SYSTEM_PROMPT, text=None if is_template else prompt[0].text), *others]


def extract(stage: Stage, request: Body) -> list[Piece]:
    system = "".join(part["text"] for part in request["systemInstruction"]["parts"])
    opening = request["contents"][0]["parts"][0]["text"]
    if not opening.startswith("<session_context>"):
        raise Unrecognised("its first message has no <session_context>")
    base_prompt = _AFTER_PROMPT.split(system, maxsplit=1)[0]
    pieces = list(_skills(base_prompt))
    if path := prompt_file(load_settings(stage.project, stage.cwd)):
        pieces.append(Piece(_tidy(base_prompt), path, role=Role.SYSTEM_PROMPT))
    for path, text in _CONTEXT.findall(system) + _CONTEXT.findall(opening):
        is_flat = text.startswith(f"--- File: {paths.parent(path)} ---\n")
        parts = _flat_parts(path, text) if is_flat else _tree_parts(path, text)
        pieces += (Piece(tidy, file) for file, part in parts if (tidy := _tidy(_with_own_imports(stage, part))))
    return pieces


def _with_own_imports(stage: Stage, text: str) -> str:
    """Return the text with the user's paths in the imports that were pointed at the stage. `flat` sends them."""
    return re.sub(rf"(?<=@){re.escape(stage.folder)}/\S+", lambda found: stage.original(found[0]), text)


def _skills(prompt: str) -> Iterator[Piece]:
    for name, description, path in _SKILL.findall("".join(_SKILL_LIST.findall(prompt)[:1])):
        if not paths.parent(paths.parent(path)).endswith("/builtin"):
            yield Piece(_tidy(description), path, name, Role.SKILL)


def _flat_parts(top: str, text: str) -> Iterator[tuple[str, str]]:
    for index, (path, part) in enumerate(_FLAT_FILE.findall(text)):
        yield path if index else top, part  # The first is labelled with its folder.


def _tree_parts(top: str, text: str) -> Iterator[tuple[str, str]]:
    text = _FAILED_IMPORT.sub(lambda found: failure_mark(found[1]), text)
    chain, position = [top], 0
    for mark in _IMPORT_MARK.finditer(text):
        yield chain[-1], text[position : mark.start()]
        position = mark.end()
        if mark[1] == "Imported":
            chain.append(locate(paths.parent(chain[-1]), mark[2]))
        elif len(chain) > 1:
            chain.pop()
    yield chain[-1], text[position:]


def _tidy(text: str) -> str:
    """In the system prompt, runs of blank lines shrink to one."""
    return re.sub(r"\n{3,}", "\n\n", text).strip(BLANKS)
