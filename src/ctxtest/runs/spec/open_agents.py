"""Translates an OpenAgentsControl test file into one case."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ctxtest.contract.patterns import PathPattern, parse_pattern
from ctxtest.files.project import folders_up_to_git_root
from ctxtest.runs.checking.model import AnyOf, Check, Matcher
from ctxtest.runs.spec.fields import Fields
from ctxtest.runs.spec.model import Case, Settings
from ctxtest.wording import series

TEST_KEYS = frozenset({"id", "prompt", "prompts", "behavior", "expectedViolations", "expected"})
"""A file with none of these is no test. Each agent's tests have a config.yaml near them, with a `timeout` too."""
_LABELS = ("name", "description", "category", "severity")
_TOP_KEYS = (*TEST_KEYS, "agent", "model", "tags", "timeout", "approvalStrategy")
_BEHAVIOR_KEYS = (
    *("mustUseTools", "mustUseAnyOf", "mustNotUseTools", "forbiddenTools", "minToolCalls", "maxToolCalls"),
    *("expectedContextFiles", "shouldDelegate", "requiresApproval", "requiresContext"),
)
_JUDGED_RULES = ("execution-balance", "tool-usage", "stop-on-failure", "delegation")
_RULES = ("approval-gate", "context-loading", *_JUDGED_RULES)
_CONTEXT_FILES = (
    *(f"**/{folder}/**/*.md" for folder in (".opencode/agent", ".opencode/context", "docs", "standards", "workflows")),
    *("**/CONTRIBUTING.md", "**/README.md"),
)
_FILE_FOR_PROMPT = {
    "test|spec|jest|mocha": "tests.md",
    "document|readme|docs|jsdoc|tsdoc": "docs.md",
    "review|audit|check|analyze|inspect": "review.md",
    "create|implement|write|add|build|develop|code|function|class|component": "code.md",
    "refactor|fix|update|modify|change|edit": "code.md",
}
"""The context file that a task needs. The first expression that is found in its first prompt decides."""
_CHANGE = (Matcher(tool=("write", "edit", "subagent"), excludes_shell=True),)
_DELEGATION = (Matcher(tool=("subagent",)),)
_CLASSES = {
    "bash": "shell",
    "task": "subagent",
    **dict.fromkeys(("glob", "grep", "list"), "search"),
    **dict.fromkeys(("webfetch", "websearch"), "web"),
    **dict.fromkeys(("patch", "apply_patch", "multiedit"), "edit"),
}
_MAX_FRONTMATTER_CHARACTERS = 65_536
_SUBAGENT_MODE = re.compile(r"""(?m)\A---\s*\n(?:(?!---).*\n)*?mode:[ \t]*["']?subagent\b""")


def translate(top: Fields, path: str, settings: Settings) -> Case:
    """Return the case that an OpenAgentsControl test file stands for, and warn of its unused keys."""
    unused = list(dict.fromkeys(_unused_keys(top)))
    if unused:
        top.document.warn(unused[0][1], f"not acted on: {series(dict(unused), most=len(unused))}.")
    turns = top.children("prompts") or [top]
    prompts = tuple(filter(None, (each.text("prompt" if each is top else "text") for each in turns)))
    checks = [*_behavior(top.child("behavior")), *_expected(top.child("expected")), *_approval(top, path)]
    checks += [*_context(top, prompts[0] if prompts else ""), *_judged_rules(top)]
    is_unchecked = all(check.skipped_because for check in checks)
    milliseconds = top.number("timeout")
    if milliseconds:
        checks.append(
            Check("timeout", "within", limits=(("seconds", milliseconds / 1000),), is_not_enough=is_unchecked)
        )
    elif is_unchecked and unused:
        checks.append(Check("behavior", "within", is_not_enough=True))
    return Case(
        id=top.text("id") or os.path.splitext(os.path.basename(path))[0],
        prompts=prompts,
        checks=tuple({check.id: check._replace(is_parent_only=True) for check in checks}.values()),
        settings=settings,
        tags=top.texts("tags"),
        agent=top.text("agent"),
        model=top.text("model"),
        delays=tuple((turn.number("delayMs") or 0) / 1000 for turn in turns),
    )


def _unused_keys(top: Fields) -> Iterator[tuple[str, tuple[str | int, ...]]]:
    """Yield the name and the place of each key that is not acted on."""

    def others(fields: Fields, prefix: str, known: Iterable[str]) -> Iterator[tuple[str, tuple[str | int, ...]]]:
        return ((prefix + key, (*fields.key_path, key)) for key in fields.data if key not in (*known, *_LABELS))

    yield from others(top, "", _TOP_KEYS)
    yield from others(top.child("behavior"), "behavior.", _BEHAVIOR_KEYS)
    strategy = top.child("approvalStrategy")
    yield from others(strategy, "approvalStrategy.", ["type"])
    kind = strategy.text("type")
    if kind not in (None, "auto-approve"):
        yield f"approvalStrategy.type: {kind}", strategy.key_path
    for turn in top.children("prompts"):
        yield from others(turn, "prompts[].", ["text", "delayMs", "expectContext", "contextFile"])
    expected = top.child("expected")
    yield from others(expected, "expected.", ["pass", "toolCalls", "filesModified", "violations", "notes"])
    if expected.data.get("pass") is False:
        yield "expected.pass: false", (*expected.key_path, "pass")
    if top.children("prompts") and "prompt" in top.data:
        yield "prompt", ("prompt",)
    for violation in _violations(top):
        rule = violation.text("rule")
        if rule not in _RULES:
            yield f"expectedViolations[{rule}]", violation.key_path
        else:
            yield from others(violation, "expectedViolations[].", ["rule", "shouldViolate"])


def _violations(top: Fields) -> list[Fields]:
    """Return the entries that name a rule, with those in the older place."""
    return [*top.children("expectedViolations"), *top.child("expected").children("violations")]


def _entries_for(rule: str, top: Fields) -> list[Fields]:
    return [entry for entry in _violations(top) if entry.text("rule") == rule]


def _should_violate(entries: list[Fields]) -> bool:
    return any(entry.data.get("shouldViolate") for entry in entries)


def _endings(fields: Fields, key: str, files: Iterable[str]) -> tuple[PathPattern, ...]:
    """Return patterns for the paths that end as these do. A bad one is an error at `key`."""
    endings = ["**/" + re.sub(r"^(\.{0,2}[/\\]|~/)+", "", file.strip()) for file in files]
    return fields._replace(data={key: endings}).patterns(key)


def _tool(*names: Any) -> Matcher:
    """Return a matcher for any of these OpenCode tools, as classes where it can, so that it fits every agent."""
    return Matcher(tool=tuple(dict.fromkeys(_CLASSES.get(str(name).lower(), str(name)) for name in names)))


def _behavior(fields: Fields) -> Iterator[Check]:
    """Yield the checks that `behavior` stands for."""
    for name in fields.texts("mustUseTools"):
        yield Check(f"mustUseTools {name}", "used", (_tool(name),))
    sets = tuple(tuple(map(_tool, names)) for _, names in fields.items("mustUseAnyOf", list))
    if sets:
        yield Check("mustUseAnyOf", "one-set", sets=sets)
    for key in ("forbiddenTools", "mustNotUseTools"):
        yield from (Check(f"{key} {name}", "unused", (_tool(name),)) for name in fields.texts(key))
    least = fields.number("minToolCalls")
    if least:
        yield Check("minToolCalls", "used", (_tool("*"),), min=least)
    most = fields.number("maxToolCalls")
    if most is not None:
        yield Check("maxToolCalls", "used", (_tool("*"),), min=0, max=most)
    files = fields.texts("expectedContextFiles")
    if files:
        patterns = _endings(fields, "expectedContextFiles", files)
        yield Check("expectedContextFiles", "used", (Matcher(read=patterns),))
    if fields.data.get("shouldDelegate"):
        yield Check("shouldDelegate", "used", (Matcher(subagent=("*",)),))


def _expected(fields: Fields) -> Iterator[Check]:
    """Yield the checks that `expected`, the older form of `behavior`, stands for."""
    for name in fields.texts("toolCalls"):
        yield Check(f"toolCalls {name}", "used", (_tool(name),))
    for file in fields.texts("filesModified"):
        yield Check(f"filesModified {file}", "used", (Matcher(write=_endings(fields, "filesModified", [file])),))


def _judged_rules(top: Fields) -> Iterator[Check]:
    """Yield a check for each rule that the test names and that has a judge of its own."""
    for rule in _JUDGED_RULES:
        entries = _entries_for(rule, top)
        if entries:
            yield Check(rule, rule, is_inverted=_should_violate(entries))


def _context(top: Fields, prompt: str) -> Iterator[Check]:
    """Yield the checks on reading context, if the test asks for any."""
    behavior, entries = top.child("behavior"), _entries_for("context-loading", top)
    is_inverted = _should_violate(entries)
    named = _endings(behavior, "expectedContextFiles", behavior.texts("expectedContextFiles"))
    is_asked = bool(entries or behavior.data.get("requiresContext"))
    for turn in top.children("prompts"):
        is_asked = is_asked or bool(turn.data.get("expectContext"))
        file = turn.text("contextFile")
        if file and turn.data.get("expectContext") is not False and not is_inverted:
            patterns = _endings(turn, "contextFile", [file])
            named += patterns
            yield Check(f"contextFile {file}", "used", (Matcher(read=patterns),))
    if not is_asked:
        return
    first = _call_that_reads(*_CONTEXT_FILES) + ((Matcher(tool=("*",), read=named),) if named else ())
    title = "A context file is read (`first`) before each write, edit or delegation (`then`)"
    parts = [Check(title, "order", first=first, then=_CHANGE)]
    if entries and not named:
        parts += _right_file(prompt)
    yield Check("context-loading", "all-of", parts=tuple(parts), is_inverted=is_inverted)


def _right_file(prompt: str) -> Iterator[Check]:
    """Yield the checks that the context file fits the task, as OpenAgentsControl guesses it."""
    yield Check("delegation.md is read", "used", _call_that_reads("**/*delegation.md"), when=_DELEGATION)
    file = next((file for words, file in _FILE_FOR_PROMPT.items() if re.search(words, prompt.lower())), None)
    if file:
        yield Check(f"{file} is read", "used", _call_that_reads(f"**/*{file}"), when=_CHANGE, unless=_DELEGATION)


def _call_that_reads(*patterns: str) -> AnyOf:
    """Return a matcher for the agent's own reads of these files, and not for text that is injected."""
    return (Matcher(tool=("*",), read=tuple(parse_pattern(pattern, 0) for pattern in patterns)),)


def _approval(top: Fields, path: str) -> Iterator[Check]:
    """Yield the `approval` check, if the test asks for one."""
    gates = _entries_for("approval-gate", top)
    if not gates and not top.child("behavior").data.get("requiresApproval"):
        return
    agent, reason = top.text("agent"), None
    if agent and _is_subagent(agent, os.path.dirname(path)):
        reason = f"The agent {agent} has mode: subagent, so it has its parent's approval."
        top.document.warn(("agent",), f"approval is not checked. {reason}")
    yield Check(
        "approval-gate" if gates else "requiresApproval",
        "approval",
        delegation_is_free=True,
        yes_is_assumed=top.child("approvalStrategy").text("type") == "auto-approve",
        is_inverted=_should_violate(gates),
        skipped_because=reason,
    )


def _is_subagent(agent: str, folder: str) -> bool:
    """Return whether the nearest file of this OpenCode agent, up to the Git root, says `mode: subagent`.

    Tests name an agent by its file, with or without the folders above it, and in any case.
    """
    ending = f"/{agent.lower().removesuffix('.md')}.md"
    for above in folders_up_to_git_root(folder):
        files = glob.glob(".opencode/agent*/**/*.md", root_dir=above, recursive=True)
        named = [file for file in files if file.replace(os.sep, "/").lower().endswith(ending)]
        if named:
            shortest = min(named, key=lambda file: (len(file), file))
            return bool(_SUBAGENT_MODE.match(_beginning(os.path.join(above, shortest))))
    return False


def _beginning(path: str) -> str:
    """Return enough of a file to hold its frontmatter, or "" if it cannot be read."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(_MAX_FRONTMATTER_CHARACTERS)
