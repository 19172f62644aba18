"""Reads the output style, the subagents and the skills from among what Claude Code announces by itself."""

import re
from collections.abc import Iterator

from ctxtest.agents.claude.skill_budget import BUNDLED_LINE_LENGTHS
from ctxtest.runs.agents.recipe import Piece, Role, Unrecognised

_STYLE = "# Output Style: "
_SUBAGENTS = "Available agent types for the Agent tool:\n"
_SKILLS = "The following skills are available for use with the Skill tool:\n\n"
_OWN_MESSAGES = ("As you answer the user's questions", "Attribution for git commits", "Plan mode is active")
_OWN_PARAGRAPHS = (
    "# Environment\n",
    "# Language\n",
    "<total_tokens>",
    "The following deferred tools are now available",
    "Today's date is ",
    "When you launch multiple agents",
    "You are powered by the model",
)
_OPENINGS = "|".join(map(re.escape, (_STYLE, _SUBAGENTS, _SKILLS, *_OWN_MESSAGES, *_OWN_PARAGRAPHS)))
_SECTION_BREAK = re.compile(rf"\n\n(?={_OPENINGS}|[^\n]* output style is active\. )")
_OWN_STYLES = ("Concise", "Explanatory", "Learning", "Proactive")
_OWN_SUBAGENTS = ("claude", "claude-code-guide", "Explore", "general-purpose", "Plan", "statusline-setup")


def read_announcements(text: str, prompt: str, predicted: list[Piece]) -> Iterator[Piece]:
    """Some models get them as one text, others as a message each."""
    for section in _sections(text.replace(prompt, ""), predicted):
        if section.startswith(_STYLE):
            title, _, body = section.partition("\n")
            if title.removeprefix(_STYLE) not in _OWN_STYLES or any(p.role is Role.STYLE for p in predicted):
                yield Piece(body, role=Role.STYLE)
        elif section.startswith(_SUBAGENTS):
            yield from _subagents(section.removeprefix(_SUBAGENTS), _names(predicted, Role.SUBAGENT))
        elif section.startswith(_SKILLS):
            listing, _, rest = section.removeprefix(_SKILLS).partition("\n\n")
            yield from (*_skills(listing, _names(predicted, Role.SKILL)), Piece(rest))
        elif section.startswith(_OWN_PARAGRAPHS) or re.match(r"[^\n]* output style is active\. ", section):
            yield Piece(section.partition("\n\n")[2])
        elif not section.startswith(_OWN_MESSAGES):
            yield Piece(section)


def one_line(description: str) -> str:
    """The list turns control characters into spaces, and marks a cut with an ellipsis of its own."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", description).removesuffix("…")


def _sections(text: str, predicted: list[Piece]) -> Iterator[str]:
    """A style or a subagent's description may itself hold what looks like the start of a section."""
    own = ((piece.text or "").strip() for piece in predicted if piece.role in (Role.STYLE, Role.SUBAGENT))
    spans = [(at, at + len(known)) for known in own if (at := text.find(known)) >= 0]
    start = 0
    for found in _SECTION_BREAK.finditer(text):
        if not any(first < found.start() < last for first, last in spans):
            yield text[start : found.start()]
            start = found.end()
    yield text[start:]


def _names(predicted: list[Piece], role: Role) -> list[str]:
    return [piece.name for piece in predicted if piece.role is role]


def _subagents(listing: str, predicted: list[str]) -> Iterator[Piece]:
    entry = re.compile(r"- ([^\n]+?): (.*?) \(Tools: [^\n]*\)(?:\n|\Z)", re.DOTALL)
    at = 0
    while found := entry.match(listing, at):
        if found[1] in predicted or found[1] not in _OWN_SUBAGENTS:
            yield Piece(found[2], name=found[1], role=Role.SUBAGENT)
        at = found.end()
    yield Piece(listing[at:])


def _skills(listing: str, predicted: list[str]) -> Iterator[Piece]:
    # A name may hold what would otherwise end it.
    odd = [re.escape(name) for name in predicted if ": " in name or " (" in name]
    entry = re.compile(rf"- ({'|'.join([*odd, '.+?'])})(?: \([\w.:-]+\))?(?:: (.*))?", re.DOTALL)
    for line in re.split(r"\n(?=- )", listing):
        if not (found := entry.fullmatch(line)):
            raise Unrecognised("the skill list is no list")
        if found[1] in predicted or found[1] not in BUNDLED_LINE_LENGTHS:
            yield Piece(one_line(found[2] or ""), name=found[1], role=Role.SKILL)
