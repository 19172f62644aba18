"""The budget of the skill list. From the first entry that does not fit, skills are listed by name alone."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.agents.copilot.parts import units
from ctxtest.findings import Code
from ctxtest.graph import NO_TEXT, Budget, Cause, Graph, Node, Omission, Place, Problem, Reason
from ctxtest.wording import count, series

LIMIT = 15_000
_MARKUP = 87
_BUILT_IN = 769
"""What the two built-in skills cost. They come after the skills and before the commands."""
_ESCAPES = {"&": 4, "<": 3, ">": 3, '"': 5, "'": 5}
_FIX = "Shorten the descriptions, or remove skills."


class Listed(NamedTuple):
    node: Node
    location: str
    is_command: bool


def within_budget(entries: Sequence[Listed]) -> Graph:
    used, fitting = 0, 0
    for entry in entries:
        used += _cost(entry)
        fitting += used + _BUILT_IN * entry.is_command <= LIMIT
    nodes, late = tuple(entry.node for entry in entries[:fitting]), [entry.node for entry in entries[fitting:]]
    budgets = (Budget("skill list", used + _BUILT_IN, LIMIT, "characters"),) if entries else ()
    if not late:
        return Graph(nodes, budgets=budgets)
    message = (
        f"Copilot CLI's list of skills is over its {LIMIT:,} characters, so the model gets no description "
        f"for {count(len(late), 'skill')}: {series([node.name for node in late])}."
    )
    problem = Problem(Code.SKILL_LIST_LIMIT, Place(late[0].path), message, _FIX)
    return Graph((*nodes, *map(_name_only, late)), (problem,), budgets=budgets)


def _cost(entry: Listed) -> int:
    text = entry.node.text.text
    escapes = sum(text.count(character) * more for character, more in _ESCAPES.items())
    return _MARKUP + len(entry.node.name) + units(text) + escapes + len(entry.location)


def _name_only(node: Node) -> Node:
    why = f"The list of skills is past its {LIMIT:,} characters, so this one is listed by name alone."
    first, last = node.text.line_at(0), node.text.line_at(len(node.text.text))
    loss = Omission(first, last, Reason(Cause.OVER_BUDGET, why, _FIX, Place(node.path, first)))
    return node._replace(text=NO_TEXT, omissions=(loss, *node.omissions), lost_bytes=node.sent_bytes)
