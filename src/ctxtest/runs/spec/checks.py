"""Reads checks and their matchers, and rejects those that could never match or never fail."""

from collections.abc import Iterator, Mapping
from itertools import combinations, count
from typing import Any

from ctxtest.runs.checking.matchers import EVENT_KINDS
from ctxtest.runs.checking.model import AnyOf, Check, Matcher
from ctxtest.runs.spec.fields import Fields
from ctxtest.wording import choices, shorten

_EXPRESSIONS = ("command", "input", "output", "says", "reply", "user", "loaded")
_LIMITS = ("seconds", "tokens", "cost", "reply_chars")
_ID_KEYS = (*EVENT_KINDS, "by", "min", "max", "first", "then", "except", "for", *_LIMITS, "when", "unless")


def read_checks(owner: Fields, taken: Mapping[str, int]) -> tuple[tuple[Check, ...], dict[str, int]]:
    """Also gives the line of each id, with those that were `taken` before."""
    entries, lines = owner.children("checks"), dict(taken)
    for entry in entries:
        if identifier := entry.text("id"):
            if identifier in lines:
                message = f"the id {shorten(identifier)!r} is already used on line {lines[identifier]}."
                entry.reject(f"{message} Give each check its own.", "id")
            lines.setdefault(identifier, entry.line())
    checks = []
    for entry in entries:
        checks.append(_check(entry, entry.text("id") or _made_up_id(entry.data, lines)))
        lines.setdefault(checks[-1].id, entry.line())
    return tuple(checks), lines


def _made_up_id(data: dict[str, Any], taken: Mapping[str, int]) -> str:
    """From what the check says, so that it outlasts moving the check or its keys."""
    stem = shorten(" ".join(f"{data.get('expect')} {_spelled(data)}".split()))
    candidates = (stem if number == 1 else f"{stem} ({number})" for number in count(1))
    return next(candidate for candidate in candidates if candidate not in taken)


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key} {_spelled(value[key])}" for key in _ID_KEYS if key in value)
    if isinstance(value, list):
        return " or ".join(map(_spelled, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _check(entry: Fields, identifier: str) -> Check:
    expect, least = str(entry.data.get("expect")), entry.number("min")
    check = Check(
        id=identifier,
        expect=expect,
        match=(_matcher(entry, is_guard=expect == "unused"),) if expect in ("used", "unused") else (),
        min=1 if least is None else least,
        max=entry.number("max"),
        excepted=_any_of(entry, "except"),
        first=_any_of(entry, "first"),
        then=_any_of(entry, "then", is_guard=True),
        guarded=_any_of(entry, "for", is_guard=True),
        ask=entry.expressions("ask"),
        yes=entry.expressions("yes"),
        limits=tuple((name, entry.data[name]) for name in _LIMITS if name in entry.data),
        when=_any_of(entry, "when", is_guard=True),
        unless=_any_of(entry, "unless"),
    )
    for fault in _faults(check, entry):
        entry.reject(fault)
    return check


def _faults(check: Check, entry: Fields) -> Iterator[str]:
    if check.expect == "used" and check.min == 0 and "max" not in entry.data:
        yield "with min: 0 and no max, this check cannot fail. Add max, or raise min."
    if check.expect == "used" and check.max is not None and check.min > check.max:
        yield f"min is {check.min} and max is {check.max}, so this check cannot pass. Lower min, or raise max."
    if check.expect == "within" and not check.limits:
        yield f"this check has no limit. Add {choices(_LIMITS)}."
    own = {key: value for key, value in entry.data.items() if key in Matcher._fields}
    for key in ("except", "unless") if check.expect == "unused" else ():
        if any(each.data and each.data.items() <= own.items() for each in entry.children(key)):
            yield f"{key} covers all that this check matches, so it cannot fail. Narrow {key}."


def _any_of(entry: Fields, key: str, *, is_guard: bool = False) -> AnyOf:
    return tuple(_matcher(each, is_guard=is_guard) for each in entry.children(key))


def _matcher(fields: Fields, *, is_guard: bool) -> Matcher:
    keys, by = [key for key in EVENT_KINDS if key in fields.data], fields.text("by") or "any"
    if not keys and by == "any":
        fields.reject(f"nothing here says what to match. Add {choices(EVENT_KINDS)}.")
    for one, other in combinations(keys, 2):
        if not EVENT_KINDS[one] & EVENT_KINDS[other]:
            fields.reject(f"no event can match both {one} and {other}. Give each a check of its own, or use when.")
            break
    expressions: dict[str, Any] = {key: fields.expressions(key) for key in _EXPRESSIONS}
    return Matcher(
        tool=fields.texts("tool"),
        subagent=fields.texts("subagent"),
        skill=fields.texts("skill"),
        read=fields.patterns("read", is_guard=is_guard),
        write=fields.patterns("write", is_guard=is_guard),
        failed=fields.data.get("failed"),
        by=by,
        **expressions,
    )
