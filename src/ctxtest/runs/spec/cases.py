"""Reads `cases`, and `triggers`, which is short for one case a prompt."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ctxtest.runs.checking.model import Check, Matcher
from ctxtest.runs.spec.checks import read_checks
from ctxtest.runs.spec.eval_section import read_settings
from ctxtest.runs.spec.fields import Fields
from ctxtest.runs.spec.model import Case, Settings, Trigger
from ctxtest.wording import located, shorten


class Placed(NamedTuple):
    case: Case
    fields: Fields


def collapsed(prompt: str) -> str:
    return " ".join(prompt.split())


def written_cases(top: Fields, settings: Settings, check_lines: Mapping[str, int]) -> Iterator[Placed]:
    for fields in top.children("cases"):
        checks, _ = read_checks(fields, check_lines)
        identifier, prompts, tags = fields.text("id") or "", fields.texts("prompt"), fields.texts("tags")
        yield Placed(Case(identifier, prompts, checks, read_settings(fields, settings), tags), fields)


def trigger_cases(top: Fields, settings: Settings) -> Iterator[Placed]:
    # A trigger's prompt is no task, so the commands that validate one would only fail it.
    settings = settings._replace(validate=())
    for skill, fields in top.named("triggers"):
        if not any(fields.data.values()):
            fields.reject(f"the trigger {shorten(skill)} has no prompt. Add some under should or should_not.")
        seen: dict[str, int] = {}
        for key, expect in (("should", "used"), ("should_not", "unused")):
            check = Check(f"{expect} skill {skill}", expect, (Matcher(skill=(skill,)),))
            for index, prompt in enumerate(fields.texts(key)):
                if first := seen.get(collapsed(prompt)):
                    fields.reject(f"this prompt is already on line {first}. Remove one of them.", key, index)
                seen.setdefault(collapsed(prompt), fields.line(key, index))
                identifier, trigger = f"{skill}-{key.replace('_', '-')}-{index + 1}", Trigger(skill, key == "should")
                case = Case(identifier, (prompt,), (check,), settings, trigger=trigger)
                yield Placed(case, fields._replace(route=(*fields.route, key, index)))


def reject_repeated_ids(cases: list[Placed], check_lines: Mapping[str, int], spec_name: str) -> None:
    places: dict[str, str] = {}
    for case, fields in cases:
        if case.id and case.id in places:
            message = f"the id {shorten(case.id)!r} is already used at {places[case.id]}. Give each case its own."
            fields.reject(message, "id")
        places.setdefault(case.id, located(fields.document.name, fields.line("id")))
        # `read_checks` has seen to the checks that are written out.
        for check in case.checks if "checks" not in fields.data else ():
            if check.id in check_lines:
                place = located(spec_name, check_lines[check.id])
                fields.reject(f"this makes a check with the id {check.id!r}. Give the one at {place} another id.")
