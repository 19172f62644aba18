"""Holds each call back until its result arrives, so that events leave in the order in which they began."""

from collections import deque
from collections.abc import Iterator

from ctxtest.runs.events import Blindness, Event

Item = Event | Blindness
"""A Blindness among events is a gap at that place."""

MOST_ITEMS = 5_000
MOST_CHARACTERS = 8_000_000


class _Slot:
    __slots__ = ("items", "key", "size")

    def __init__(self, key: str | None) -> None:
        self.key, self.size = key, 0
        self.items: tuple[Item, ...] = ()


class Backlog:
    """Past its bounds, the oldest call leaves as it is, without its result."""

    def __init__(self) -> None:
        self._slots: deque[_Slot] = deque()
        self._waiting: dict[str, _Slot] = {}
        self._size = 0
        self.has_overflowed = False

    def add(self, item: Item, key: str | None = None) -> None:
        self._slots.append(slot := _Slot(key))
        self._fill(slot, (item,))
        if key is not None:
            if earlier := self._waiting.get(key):
                earlier.key = None
            self._waiting[key] = slot

    def waiting(self, key: str) -> Event | None:
        slot = self._waiting.get(key)
        return slot.items[0] if slot and isinstance(slot.items[0], Event) else None

    def settle(self, key: str, *events: Event) -> None:
        """Puts any number of events in the place of the one that waits."""
        if slot := self._waiting.pop(key, None):
            slot.key = None
            self._fill(slot, events)

    def release(self, *, everything: bool = False) -> Iterator[Item]:
        while self._slots:
            is_full = len(self._slots) > MOST_ITEMS or self._size > MOST_CHARACTERS
            if (key := self._slots[0].key) is not None:
                if not (everything or (is_full and len(self._slots) > 1)):
                    return
                self.has_overflowed |= is_full
                del self._waiting[key]
            slot = self._slots.popleft()
            self._size -= slot.size
            yield from slot.items

    def _fill(self, slot: _Slot, items: tuple[Item, ...]) -> None:
        size = sum(_size(item) for item in items if isinstance(item, Event))
        self._size += size - slot.size
        slot.items, slot.size = items, size


def _size(event: Event) -> int:
    parts = len(event.commands) + len(event.reads) + len(event.writes)
    return len(event.text) + len(event.input) + len(event.output) + sum(map(len, event.commands)) + 100 * parts
