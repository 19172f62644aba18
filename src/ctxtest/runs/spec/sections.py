"""The sections of a spec: `checks`, `cases`, `triggers` and `eval`."""

import math
from collections.abc import Iterator, Mapping
from itertools import combinations, count
from typing import Any, NamedTuple

from ctxtest.contract.patterns import BadPattern, with_forward_slashes
from ctxtest.files import paths
from ctxtest.formats.validated_yaml.document import Document
from ctxtest.runs.checking.matchers import EVENT_KINDS
from ctxtest.runs.checking.model import AnyOf, Check, Matcher, PatchRules
from ctxtest.runs.spec.fields import Fields
from ctxtest.runs.spec.model import AgentCommand, Case, Copy, Eval, Settings, Trigger, Variant
from ctxtest.wording import choices, located, shorten

_EXPRESSIONS = ("command", "input", "output", "says", "reply", "user", "loaded")
_LIMITS = ("seconds", "tokens", "cost", "reply_chars")
PATCH_LIMITS = ("max_files", "min_added", "max_added", "min_removed", "max_removed")
_PATCH_KEYS = ("changed", "unchanged", "in", "contains", "lacks", *PATCH_LIMITS)
_ID_KEYS = (
    *_PATCH_KEYS,
    *EVENT_KINDS,
    "by",
    "min",
    "max",
    "first",
    "then",
    "except",
    "for",
    *_LIMITS,
    "when",
    "unless",
)


def read_checks(owner: Fields, taken: Mapping[str, int]) -> tuple[tuple[Check, ...], dict[str, int]]:
    """Return the checks of a spec or a case, and the line of each id, including those `taken` before."""
    entries, lines = owner.children("checks"), dict(taken)
    for entry in entries:
        identifier = entry.text("id")
        if identifier:
            if identifier in lines:
                message = f"the id {shorten(identifier)!r} is already used on line {lines[identifier]}."
                entry.reject(f"{message} Give each check its own.", "id")
            lines.setdefault(identifier, entry.line())
    checks = []
    for entry in entries:
        checks.append(_check(entry, entry.text("id") or _default_id(entry.data, lines)))
        lines.setdefault(checks[-1].id, entry.line())
    return tuple(checks), lines


def _default_id(data: dict[str, Any], taken: Mapping[str, int]) -> str:
    """Return an unused id made from what a check says, so that it outlasts moving the check or its keys."""
    stem = shorten(" ".join(f"{data.get('expect')} {_as_words(data)}".split()))
    candidates = (stem if number == 1 else f"{stem} ({number})" for number in count(1))
    return next(candidate for candidate in candidates if candidate not in taken)


def _as_words(value: Any) -> str:
    """Return a check's value as words for its id, with its keys in a fixed order."""
    if isinstance(value, dict):
        if isinstance(value.get("all"), list):
            return " and ".join(map(_as_words, value["all"]))
        return " ".join(f"{key} {_as_words(value[key])}" for key in _ID_KEYS if key in value)
    if isinstance(value, list):
        return " or ".join(map(_as_words, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _check(entry: Fields, identifier: str) -> Check:
    expect, least = str(entry.data.get("expect")), entry.number("min")
    when = entry.data.get("when")
    required = entry.children("when")[0].children("all") if isinstance(when, dict) and "all" in when else []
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
        when=() if required else _any_of(entry, "when", is_guard=True),
        when_all=tuple((_matcher(each, is_guard=True),) for each in required),
        unless=_any_of(entry, "unless"),
        patch=_patch_rules(entry),
    )
    for fault in _faults(check, entry):
        entry.reject(fault)
    return check


def _patch_rules(entry: Fields) -> PatchRules:
    return PatchRules(
        changed=entry.patterns("changed"),
        unchanged=entry.patterns("unchanged", is_guard=True),
        files=tuple(project_file(entry, "in", text) for text in entry.texts("in")),
        contains=entry.texts("contains"),
        lacks=entry.texts("lacks"),
        limits=tuple((key, entry.number(key)) for key in PATCH_LIMITS if entry.number(key) is not None),
    )


def project_file(fields: Fields, key: str, text: str) -> str:
    """Return the relative path of one file, and record an error if `text` is a glob or leads out of the project."""
    path = paths.normalize(text.strip().replace("\\", "/"))
    if paths.is_absolute(path) or path.partition("/")[0] in ("..", "~") or any(mark in path for mark in "*?\0"):
        fields.refuse(text, "Name one file, by its path from the repository's root.", key)
    return path


def _patch_faults(rules: PatchRules) -> Iterator[str]:
    """Yield each reason why a `patch` check could never pass or never fail."""
    limits = dict(rules.limits)
    if rules.files and not (rules.contains or rules.lacks):
        yield "in says where to search, but not for what. Add contains or lacks."
    elif rules == PatchRules():
        yield f"this check asks nothing of the patch. Add {choices([key for key in _PATCH_KEYS if key != 'in'])}."
    for measure in ("added", "removed"):
        if limits.get(f"min_{measure}", 0) > limits.get(f"max_{measure}", math.inf):
            yield f"min_{measure} is above max_{measure}, so this check cannot pass. Lower the one, or raise the other."


def _faults(check: Check, entry: Fields) -> Iterator[str]:
    """Yield each reason why a check could never pass or never fail."""
    if check.expect == "used" and check.min == 0 and "max" not in entry.data:
        yield "with min: 0 and no max, this check cannot fail. Add max, or raise min."
    if check.expect == "used" and check.max is not None and check.min > check.max:
        yield f"min is {check.min} and max is {check.max}, so this check cannot pass. Lower min, or raise max."
    if check.expect == "within" and not check.limits:
        yield f"this check has no limit. Add {choices(_LIMITS)}."
    if check.expect == "patch":
        yield from _patch_faults(check.patch)
    if check.expect != "unused":
        return
    own = {key: value for key, value in entry.data.items() if key in Matcher._fields}
    for key in ("except", "unless"):
        if any(each.data and each.data.items() <= own.items() for each in entry.children(key)):
            yield f"{key} covers all that this check matches, so it cannot fail. Narrow {key}."


def _any_of(entry: Fields, key: str, *, is_guard: bool = False) -> AnyOf:
    """Return the matchers under `key`."""
    return tuple(_matcher(each, is_guard=is_guard) for each in entry.children(key))


def _matcher(fields: Fields, *, is_guard: bool) -> Matcher:
    """Return one matcher, and record an error if no event could match it."""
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


class Placed(NamedTuple):
    """A case, with the place where it is written."""

    case: Case
    fields: Fields


class Translated(NamedTuple):
    """What another tool's file stands for."""

    cases: list[Placed]
    documents: list[Document]
    """With their errors and warnings."""
    files: tuple[str, ...] = ()
    """The absolute paths of the other files that were read for it."""
    eval: Eval = Eval()
    """How it runs if it is the whole spec."""
    project: str | None = None
    output_dir: str | None = None
    is_single_test: bool = False
    is_trigger_list: bool = False


def collapsed(prompt: str) -> str:
    """Return a prompt with each run of whitespace as one space, which is how prompts are compared."""
    return " ".join(prompt.split())


def written_cases(top: Fields, settings: Settings, check_lines: Mapping[str, int]) -> Iterator[Placed]:
    """Yield the cases under `cases`."""
    for fields in top.children("cases"):
        checks, _ = read_checks(fields, check_lines)
        identifier, prompts, tags = fields.text("id") or "", fields.texts("prompt"), fields.texts("tags")
        case = Case(identifier, prompts, checks, read_settings(fields, settings), tags)
        if "hidden" in fields.data and "solution" not in fields.data:
            fields.reject("hidden takes its files from the commit that solves the case. Add solution.", "hidden")
        yield Placed(case._replace(solution=commit_name(fields, "solution"), hidden=fields.patterns("hidden")), fields)


def trigger_case(identifier: str, prompt: str, trigger: Trigger, settings: Settings) -> Case:
    """Return the case for one prompt that should fire a skill, or should not."""
    expect = "used" if trigger.should_fire else "unused"
    check = Check(f"{expect} skill {trigger.skill}", expect, (Matcher(skill=(trigger.skill,)),))
    # A trigger's prompt is no task, so the commands that validate one would only fail it.
    return Case(identifier, (prompt,), (check,), settings._replace(validate=()), trigger=trigger)


def trigger_cases(top: Fields, settings: Settings) -> Iterator[Placed]:
    """Yield one case for each prompt under `triggers`."""
    for skill, fields in top.named("triggers"):
        if not any(fields.data.values()):
            fields.reject(f"the trigger {shorten(skill)} has no prompt. Add some under should or should_not.")
        seen: dict[str, int] = {}
        for key in ("should", "should_not"):
            for index, prompt in enumerate(fields.texts(key)):
                first = seen.get(collapsed(prompt))
                if first:
                    fields.reject(f"this prompt is already on line {first}. Remove one of them.", key, index)
                seen.setdefault(collapsed(prompt), fields.line(key, index))
                identifier = f"{skill}-{key.replace('_', '-')}-{index + 1}"
                trigger = Trigger(skill, should_fire=key == "should")
                case = trigger_case(identifier, prompt, trigger, settings)
                yield Placed(case, fields._replace(key_path=(*fields.key_path, key, index)))


def reject_repeated_ids(cases: list[Placed], check_lines: Mapping[str, int], spec_name: str) -> None:
    """Record an error for each case whose id is taken, or that makes a check with the id of a top-level one."""
    places: dict[str, str] = {}
    for case, fields in cases:
        if case.id and case.id in places:
            message = f"the id {shorten(case.id)!r} is already used at {places[case.id]}. Give each case its own."
            fields.reject(message, "id")
        places.setdefault(case.id, located(fields.document.name, fields.line("id")))
        if "checks" in fields.data:  # `read_checks` has tested the ids of those that are written out.
            continue
        for check in case.checks:
            if check.id in check_lines:
                place = located(spec_name, check_lines[check.id])
                fields.reject(f"this makes a check with the id {check.id!r}. Give the one at {place} another id.")


def read_eval(fields: Fields) -> Eval:
    """Return the `eval` section, with its defaults filled in."""
    default = Eval()
    return Eval(
        agents=tuple(_agent(name, each) for name, each in fields.named("agents")),
        variants=tuple(_variant(name, each) for name, each in fields.named("variants")) or default.variants,
        prompt_template=_template(fields) or default.prompt_template,
        settings=read_settings(fields, default.settings),
        trials=fields.number("trials") or default.trials,
        jobs=fields.number("jobs") or default.jobs,
    )


def read_settings(fields: Fields, inherited: Settings) -> Settings:
    """Return `inherited` with the settings that this mapping gives."""
    values: dict[str, Any] = {
        "ref": commit_name(fields, "ref"),
        "setup": fields.texts("setup"),
        "validate": fields.texts("validate"),
        "timeout": fields.number("timeout"),
        "min_pass": fields.number("min_pass"),
    }
    return inherited._replace(**{key: value for key, value in values.items() if key in fields.data})


def commit_name(fields: Fields, key: str) -> str | None:
    """Return the name of a commit, and record an error if Git would take it for an option."""
    name = fields.text(key)
    if name and name.startswith("-"):
        fields.refuse(name, "Git would take it for an option. Name a commit, a branch or a tag.", key)
    return name


def _template(fields: Fields) -> str | None:
    """Return `prompt_template`, and record an error if it lacks the prompt or names the variant."""
    template = fields.data.get("prompt_template")
    if not isinstance(template, str):
        return None
    if "{prompt}" not in template:
        fields.reject("prompt_template lacks {prompt}. Add it where the case's prompt goes.", "prompt_template")
    if "{variant}" in template:
        message = "prompt_template cannot name the variant, or the prompts would differ too. Remove {variant}."
        fields.reject(message, "prompt_template")
    return template


def _agent(name: str, fields: Fields) -> AgentCommand:
    command = tuple(word for _, word in fields.items("command", str))
    resume = tuple(word for _, word in fields.items("resume", str))
    for key, words in (("command", command), ("resume", resume)):
        if words and not words[0].strip():
            fields.reject(f"{key} names no program. Put it first in the list.", key)
    env = fields.child("env")
    for variable in env.data:
        if not variable or "=" in variable:
            fields.refuse(variable, "Write each variable as NAME: value.", "env", variable)
    return AgentCommand(name, command, resume, tuple(env.data.items()))


def _variant(name: str, fields: Fields) -> Variant:
    if fields.data.get("no_context") is True:
        if len(fields.data) > 1:
            fields.reject("no_context goes with no other key. Remove it, or the others.", "no_context")
        return Variant(name, removes_all_context=True)
    copies = (read_copy(fields, *pair) for pair in fields.child("copy").data.items() if isinstance(pair[1], str))
    return Variant(name, commit_name(fields, "from"), fields.patterns("remove"), tuple(filter(None, copies)))


def read_copy(fields: Fields, written: str, source: str) -> Copy | None:
    """Return one entry of `copy`, and record an error if its target is outside the project."""
    try:
        target, source = (paths.normalize(with_forward_slashes(path.strip())) for path in (written, source))
    except BadPattern as error:
        fields.refuse(f"{written}: {source}", str(error), "copy", written)
        return None
    if paths.is_absolute(target) or target.lower().partition("/")[0] in ("..", "~", ".git"):
        fields.refuse(written, "Name a target inside the project, and outside .git.", "copy", written)
    return Copy(target, source, fields.line("copy", written))
