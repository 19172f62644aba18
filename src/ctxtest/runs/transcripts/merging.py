"""Merges subagents' events into their parent's, by time."""

import heapq
import math
from collections.abc import Callable, Iterator
from itertools import count

from ctxtest.runs.events import Event
from ctxtest.runs.transcripts.backlog import Item

Source = Callable[[], Iterator[Item]]


class Merger:
    """Each source keeps its own order. On a tie, the one that was added first goes first."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Item | None, Iterator[Item]]] = []
        self._ranks = count()

    def add(self, source: Source) -> None:
        """Its file stays closed until its time comes: a long run has more subagents than a process may open files."""
        times = (item.time for item in source() if isinstance(item, Event) and item.time is not None)
        heapq.heappush(self._heap, (next(times, math.inf), next(self._ranks), None, source()))

    def around(self, parent: Iterator[Item]) -> Iterator[Item]:
        """Sources may be added while the parent is read."""
        for item in parent:
            if self._heap and isinstance(item, Event) and item.time is not None:
                yield from self._before(item.time)
            yield item
        yield from self._before(None)

    def _before(self, limit: float | None) -> Iterator[Item]:
        while self._heap and (limit is None or self._heap[0][0] < limit):
            time, rank, item, rest = heapq.heappop(self._heap)
            if item is not None:
                yield item
            if (following := next(rest, None)) is not None:
                if isinstance(following, Event) and following.time is not None:
                    time = following.time
                heapq.heappush(self._heap, (time, rank, following, rest))
