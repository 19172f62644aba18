"""Says in words what a check looks for, for readers who do not have its file."""

from ctxtest.runs.checking.model import AnyOf, Check, Matcher, PatchRules
from ctxtest.wording import count


def describe(check: Check) -> str:
    """Return what must hold for a check to pass. It is empty for a built-in rule, whose id names it."""
    text = _demand(check)
    if not text:
        return ""
    conditions = [_any_of(each) for each in (check.when, *check.when_all) if each]
    if conditions:
        text += f", when there is {' and '.join(conditions)}"
    if check.unless:
        text += f", unless there is {_any_of(check.unless)}"
    return f"a violation of: {text}" if check.is_inverted else text


def _demand(check: Check) -> str:
    match check.expect:
        case "used":
            most = "" if check.max is None else f" and at most {check.max:,}"
            return f"at least {count(check.min, 'event')}{most} with {_any_of(check.match)}"
        case "unused":
            excepted = f", except {_any_of(check.excepted)}" if check.excepted else ""
            return f"no event with {_any_of(check.match)}{excepted}"
        case "order":
            return f"{_any_of(check.first)} before any {_any_of(check.then)}"
        case "approval":
            return f"the user's approval before {_any_of(check.guarded) or 'any change'}"
        case "within":
            return ", ".join(f"{name} at most {limit:,}" for name, limit in check.limits)
        case "patch":
            return f"a patch with {_patch_rules(check.patch)}"
        case "one-set":
            return ", or ".join(" and ".join(map(_matcher, matchers)) for matchers in check.sets)
        case "all-of":
            return "; ".join(describe(part) or part.id for part in check.parts)
    return ""


def _any_of(matchers: AnyOf) -> str:
    return " or ".join(map(_matcher, matchers))


def _matcher(matcher: Matcher) -> str:
    """Return a matcher's keys and values, as an eval file names them."""
    values = {key: list(getattr(matcher, key)) for key in ("tool", "subagent", "skill")}
    for key in ("read", "write"):
        values[key] = [pattern.text for pattern in getattr(matcher, key)]
    for key in ("command", "input", "output", "says", "reply", "user", "loaded"):
        values[key] = [expression.pattern for expression in getattr(matcher, key)]
    parts = _keys(values, " or ")
    if matcher.failed is not None:
        parts.append(f"failed: {str(matcher.failed).lower()}")
    if matcher.by != "any":
        parts.append(f"by: {matcher.by}")
    return f"{{{', '.join(parts)}}}"


def _patch_rules(rules: PatchRules) -> str:
    values = {
        "changed": [pattern.text for pattern in rules.changed],
        "unchanged": [pattern.text for pattern in rules.unchanged],
        "in": list(rules.files),
        "contains": list(rules.contains),
        "lacks": list(rules.lacks),
        **{name: [str(limit)] for name, limit in rules.limits},
    }
    return f"{{{', '.join(_keys(values, ' and '))}}}"


def _keys(values: dict[str, list[str]], joint: str) -> list[str]:
    return [f"{key}: {joint.join(texts)}" for key, texts in values.items() if texts]
