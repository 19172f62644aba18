"""The base of all readers. A format's reader says what each record means, and this puts the events in order."""

import heapq
import math
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count

from ctxtest.runs.events import MAIN, Blind, Blindness, CallStatus, Event, EventKind, Usage
from ctxtest.runs.transcripts.records import Record, records, refuse_if_too_large, resolve

Item = Event | Blindness
"""A Blindness among events is a gap at that place."""

Source = Callable[[], Iterator[Item]]
"""Opens a subagent's file, and reads it from its start."""

MAX_GAPS = 20
MAX_MODELS = 100
MAX_ITEMS = 5_000
MAX_CHARACTERS = 8_000_000


class _Slot:
    """One place in the backlog. It has a key while it waits for a result."""

    __slots__ = ("items", "key", "size")

    def __init__(self, key: str | None) -> None:
        self.key, self.size = key, 0
        self.items: tuple[Item, ...] = ()


class Backlog:
    """A queue that holds each call until its result arrives, so that events leave in the order in which they began.

    Past MAX_ITEMS or MAX_CHARACTERS, the oldest call leaves without its result.
    """

    def __init__(self) -> None:
        self._slots: deque[_Slot] = deque()
        self._waiting: dict[str, _Slot] = {}
        self._size = 0
        self.has_overflowed = False

    def add(self, item: Item, key: str | None = None) -> None:
        """Add an item at the end. With a `key`, it waits until `settle` is called with that key."""
        slot = _Slot(key)
        self._slots.append(slot)
        self._fill(slot, (item,))
        if key is None:
            return
        if key in self._waiting:  # The id was used twice, so the earlier call will get no result.
            self._waiting[key].key = None
        self._waiting[key] = slot

    def waiting(self, key: str) -> Event | None:
        """Return the call that waits under `key`, if any."""
        slot = self._waiting.get(key)
        return slot.items[0] if slot and isinstance(slot.items[0], Event) else None

    def settle(self, key: str, *events: Event) -> None:
        """Put any number of events in the place of the call that waits under `key`."""
        slot = self._waiting.pop(key, None)
        if slot:
            slot.key = None
            self._fill(slot, events)

    def release(self, *, everything: bool = False) -> Iterator[Item]:
        """Yield and remove the items before the first call that still waits, or `everything`."""
        while self._slots:
            key = self._slots[0].key
            if key is not None:
                is_full = len(self._slots) > MAX_ITEMS or self._size > MAX_CHARACTERS
                must_leave = everything or (is_full and len(self._slots) > 1)
                if not must_leave:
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
    """Return about how many characters an event holds in memory."""
    parts = len(event.commands) + len(event.reads) + len(event.writes)
    return len(event.text) + len(event.input) + len(event.output) + sum(map(len, event.commands)) + 100 * parts


class Merger:
    """Merges the events of subagents into their parent's, by time.

    Each source keeps its own order. On a tie, the one that was added first goes first.
    """

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Item | None, Iterator[Item]]] = []
        self._ranks = count()

    def add(self, source: Source) -> None:
        """Add a subagent's events.

        Its file stays closed until its time comes: a long run has more subagents than a process may open files.
        """
        times = (item.time for item in source() if isinstance(item, Event) and item.time is not None)
        heapq.heappush(self._heap, (next(times, math.inf), next(self._ranks), None, source()))

    def around(self, parent: Iterator[Item]) -> Iterator[Item]:
        """Yield the parent's items with those of the sources between them. Sources may be added meanwhile."""
        for item in parent:
            if self._heap and isinstance(item, Event) and item.time is not None:
                yield from self._before(item.time)
            yield item
        yield from self._before(None)

    def _before(self, limit: float | None) -> Iterator[Item]:
        """Yield the sources' items that are earlier than `limit`, or all of them if it is None."""
        while self._heap and (limit is None or self._heap[0][0] < limit):
            time, rank, item, rest = heapq.heappop(self._heap)
            if item is not None:
                yield item
            following = next(rest, None)
            if following is not None:
                if isinstance(following, Event) and following.time is not None:
                    time = following.time
                heapq.heappush(self._heap, (time, rank, following, rest))


class Reader:
    """A Transcript that is read from a file, one record at a time.

    A subclass sets `format`, and writes `recognizes`, `read` and, if it needs them, `begin` and `finish`.
    """

    format = ""
    tool_names: frozenset[str] = frozenset()
    """The agent's built-in tools in lower case, except those named as a class is. Empty if they are not known."""
    reads_documents = False
    """Its files may be one JSON document, as `documents.py` reads them."""

    def __init__(self, path: str, agent: str = MAIN) -> None:
        """Prepare to read the file at `path`, whose events are those of `agent`."""
        refuse_if_too_large(path)
        self.path, self.agent = path, agent
        self.is_subagent = False
        self.is_housekeeping = False
        """The program held this conversation for itself, as to warm up a cache. A search passes it over."""
        self._ancestors: tuple[str, ...] = ()
        self._reset()

    def _reset(self) -> None:
        """Forget all that an earlier pass over the file found."""
        self.cwd: str | None = None
        self.folder: str | None = None
        self.session: str | None = None
        self.usage, self.has_reply = Usage(), False
        self.service_error: str | None = None
        self.pending_error: str | None = None
        """A service error that ends the run, unless the model answers after it."""
        self.models: tuple[str, ...] = ()
        self.blindness: list[Blindness] = []
        self.line = 0
        self.time: float | None = None
        self.tokens: int | None = None
        self.cost_usd: float | None = None
        self.backlog, self._merger = Backlog(), Merger()
        self._children: dict[str, Reader] = {}
        self._span: tuple[float, float] | None = None
        self._waited = 0.0

    @classmethod
    def recognizes(cls, record: Record) -> bool:
        """Return whether this record, one of a file's first, marks the format."""
        raise NotImplementedError

    def records(self) -> Iterator[tuple[int, Record | str]]:
        """Yield each record of the file with its line, or a sentence on why a line has none."""
        return records(self.path)

    def begin(self) -> None:
        """Set up the state of one pass."""

    def read(self, record: Record) -> None:
        """Take in the record on `self.line`."""
        raise NotImplementedError

    def finish(self) -> None:
        """Note whatever is still open after the last record."""

    def child_paths(self) -> list[str]:
        """Return the files of its own subagents, which a search must not also list on their own."""
        return []

    def side_files(self) -> list[str]:
        """Return the files beside this one that are read with it, and that are no transcripts."""
        return []

    def total_usage(self, own: Usage, children: list[Usage]) -> Usage:
        """Return the run's own usage plus that of its subagents. A figure is None if any part is unknown."""
        counts = [each.tokens for each in (own, *children)]
        costs = [each.cost_usd for each in (own, *children)]
        is_partial = any(each.what is Blind.SUBAGENT_STEPS for each in self.blindness)
        return own._replace(
            tokens=None if is_partial or None in counts else sum(filter(None, counts)),
            cost_usd=None if is_partial or None in costs else sum(filter(None, costs)),
        )

    def event(self, kind: EventKind, name: str = "", text: str = "") -> Event:
        """Return an event at the current line and time, to be completed with `_replace`."""
        return Event(self.path, self.line, kind, self.agent, self.time, name=name, text=text)

    def emit(self, event: Event) -> None:
        """Add an event that is complete."""
        self._waited += event.waited
        self.backlog.add(event)

    def hold(self, key: str, call: Event) -> None:
        """Add a call that waits for `settle`, as all later events then do. If that never comes, it is UNFINISHED."""
        self.backlog.add(call._replace(status=CallStatus.UNFINISHED), key)

    def held(self, key: str) -> Event | None:
        """Return the call that waits under `key`, if any."""
        return self.backlog.waiting(key)

    def settle(self, key: str, *events: Event) -> None:
        """Put these events, with their final status, in the held call's place."""
        self._waited += sum(event.waited for event in events)
        self.backlog.settle(key, *events)

    def gap(self, why: str, what: Blind = Blind.ANYTHING) -> None:
        """Note that something may be missing at this place."""
        self.backlog.add(Blindness(what, why))

    def end_turn_with(self, service_error: str | None) -> None:
        """Note that a service error ended the turn here, so that the rest of it is missing. None does nothing."""
        if service_error:
            self.service_error = self.service_error or service_error
            self.gap(service_error)

    def answered_by(self, model: str) -> None:
        """Note a model that answered the main agent."""
        if model and model not in self.models and len(self.models) < MAX_MODELS:
            self.models += (model,)

    def blind(self, what: Blind, why: str) -> None:
        """Note that something may be missing anywhere. The first reason for each kind is kept."""
        if not any(each.what is what and each.position is None for each in self.blindness):
            self.blindness.append(Blindness(what, why))

    def at_time(self, time: float | None) -> None:
        """Set the time of the current record, and of those after it that have none."""
        if time is None:
            return
        self.time = time
        first, last = self._span or (time, time)
        self._span = (min(first, time), max(last, time))

    def idle(self, seconds: float) -> None:
        """Note a wait for the user that no event stands for."""
        self._waited += max(0.0, seconds)

    def in_folder(self, folder: str) -> None:
        """Set `self.folder`, the current working folder, and `self.cwd`, the first."""
        if folder:
            self.folder = resolve(folder)
            self.cwd = self.cwd or self.folder

    def adopt(self, child: "Reader") -> None:
        """Merge in a subagent's file, with its blindness and usage. Call it no later than the subagent starts."""
        if child.path not in self._children and child.path not in (*self._ancestors, self.path):
            self._children[child.path] = child
            child._ancestors = (*self._ancestors, self.path)
            self._merger.add(lambda: _from_child(child))

    def events(self) -> Iterator[Event]:
        """Yield the events in order, and note each gap between them in `self.blindness`."""
        position, gaps = 0, 0
        for item in self.items():
            if isinstance(item, Event):
                position += 1
                yield item
                continue
            # Checks turn on the first gap of a kind and on the last, so a file of broken lines need not fill memory.
            gaps += 1
            alike = [each for each in self.blindness if each.what is item.what and each.position is not None]
            if gaps > MAX_GAPS and len(alike) > 1:
                self.blindness.remove(alike[-1])
            self.blindness.append(item._replace(position=position))

    def items(self) -> Iterator[Item]:
        """Yield the events and gaps of one whole pass, with those of subagents, and then set `self.usage`."""
        self._reset()
        self.begin()
        yield from self._merger.around(self._own_items())
        for child in self._children.values():
            for each in child.blindness:
                self.blind(each.what, each.why)
            if self._span and child._span:
                self._span = self._span[0], max(self._span[1], child._span[1])
        seconds = max(0.0, self._span[1] - self._span[0] - self._waited) if self._span else None
        own = Usage(self.tokens, self.cost_usd, seconds)
        self.usage = self.total_usage(own, [child.usage for child in self._children.values()])

    def _own_items(self) -> Iterator[Item]:
        """Yield the events and gaps of this file alone."""
        for line, record in self.records():
            self.line = line
            if isinstance(record, str):
                self.gap(record)
            else:
                self.read(record)
            del record  # It may be huge, and the next one too.
            yield from self.backlog.release()
        self.end_turn_with(self.pending_error)
        self.finish()
        yield from self.backlog.release(everything=True)


def _from_child(child: Reader) -> Iterator[Item]:
    """Yield a subagent's events and gaps. A gap in a subagent's file hides nothing that the main agent did."""
    for item in child.items():
        if isinstance(item, Blindness) and item.what is Blind.ANYTHING:
            yield Blindness(Blind.SUBAGENT_STEPS, f"A subagent's file is incomplete. {item.why}")
        else:
            yield item
