"""Adds up the tokens and cost of a Claude Code stream, which may join several calls of the program.

A result's totals begin with the earlier turns of its own call. Since 2.1.277 they also begin with the spending of the
session that the call resumed or forked, and a fork has a new id. Before, each call began at zero.
"""

import re

from ctxtest.runs.agents.claude.messages import TOKEN_COUNTS, tokens_of_models
from ctxtest.runs.events import Usage
from ctxtest.runs.transcripts.records import Record, number_at, record_at, text_at, total_of

_FIRST_TO_RESTORE_TOTALS = (2, 1, 277)
_TURN_USAGE = "model_usage_since_last_result"


class StreamTotals:
    def __init__(self) -> None:
        self.usage = Usage(0, 0.0)
        """The sum of the turns so far."""
        self.has_side_requests = False
        """A subagent or a compaction used tokens that a result's `usage` leaves out."""
        self._restores_totals = True
        self._last_totals: Usage | None = None
        self._last_session = ""
        self._subagent_replies: dict[str, int] = {}
        """The tokens of each reply to a subagent in this turn, by its id."""

    def note_release(self, version: str) -> None:
        numbers = tuple(int(number) for number in re.findall(r"\d{1,9}", version)[:3])
        self._restores_totals = not numbers or numbers >= _FIRST_TO_RESTORE_TOTALS

    def note_subagent_reply(self, message: Record) -> None:
        self._subagent_replies[text_at(message, "id")] = total_of(message.get("usage"), *TOKEN_COUNTS) or 0

    def add(self, result: Record) -> None:
        totals = Usage(tokens_of_models(result), number_at(result, "total_cost_usd"))
        turn = self._turn_usage(result, totals)
        tokens, cost = _sum(self.usage.tokens, turn.tokens), _sum(self.usage.cost_usd, turn.cost_usd)
        self.usage = Usage(None if tokens is None else int(tokens), cost)
        self._subagent_replies.clear()
        if totals.tokens or totals.cost_usd:  # After a crash, they are zero.
            self._last_totals, self._last_session = totals, text_at(result, "session_id")

    def _turn_usage(self, result: Record, totals: Usage) -> Usage:
        """Return what was spent since the last result."""
        if models := record_at(result, _TURN_USAGE):
            spent = sum(number_at(model, "costUSD") or 0.0 for model in models.values())
            return Usage(tokens_of_models(result, _TURN_USAGE), None if totals.cost_usd is None else spent)
        tokens, cost = totals.tokens, totals.cost_usd
        if self._last_totals and self._begins_with(self._last_totals, result, totals):
            if tokens is not None:
                tokens -= self._last_totals.tokens or 0
            if cost is not None:
                cost -= self._last_totals.cost_usd or 0.0
        if tokens is None and not self.has_side_requests:  # The oldest releases count only the main thread.
            tokens = total_of(result.get("usage"), *TOKEN_COUNTS)
        return Usage(tokens, cost)

    def _begins_with(self, earlier: Usage, result: Record, totals: Usage) -> bool:
        """Return whether a result's totals include the earlier ones."""
        if (totals.cost_usd or 0) < (earlier.cost_usd or 0) or (totals.tokens or 0) < (earlier.tokens or 0):
            return False
        if self._restores_totals and text_at(result, "session_id") == self._last_session:
            return True
        # Nothing marks a fork, or the start of an older release's call. The tokens that this turn does not explain do.
        main_thread = total_of(result.get("usage"), *TOKEN_COUNTS)
        if main_thread is None or totals.tokens is None or earlier.tokens is None:
            return False
        return totals.tokens - main_thread - sum(self._subagent_replies.values()) >= earlier.tokens


def _sum(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first + second
