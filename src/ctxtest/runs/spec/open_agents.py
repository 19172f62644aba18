"""Translates an OpenAgentsControl test file into one case."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ctxtest.files.project import folders_up_to_git_root
from ctxtest.runs.checking.model import Check, Matcher
from ctxtest.runs.spec.fields import Fields
from ctxtest.runs.spec.model import Case, Settings
from ctxtest.wording import series

TEST_KEYS = frozenset({"id", "prompt", "prompts", "behavior", "expectedViolations", "timeout"})
"""A file with none of these is no test."""
_LABELS = ("name", "description", "category", "severity")
_TOP_KEYS = (*TEST_KEYS, "agent", "tags", "approvalStrategy")
_BEHAVIOR_KEYS = (
    *("mustUseTools", "mustUseAnyOf", "mustNotUseTools", "forbiddenTools", "minToolCalls", "maxToolCalls"),
    *("expectedContextFiles", "shouldDelegate", "requiresApproval"),
)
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
    prompts = (each.text("prompt" if each is top else "text") for each in turns)
    checks = (*_behavior(top.child("behavior")), *_approval(top, path), *_timeout(top))
    return Case(
        id=top.text("id") or os.path.splitext(os.path.basename(path))[0],
        prompts=tuple(filter(None, prompts)),
        checks=tuple({check.id: check for check in checks}.values()),
        settings=settings,
        tags=top.texts("tags"),
        agent=top.text("agent"),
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
        yield from others(turn, "prompts[].", ["text"])
    if top.children("prompts") and "prompt" in top.data:
        yield "prompt", ("prompt",)
    for violation in top.children("expectedViolations"):
        rule = violation.text("rule")
        if rule != "approval-gate":
            yield f"expectedViolations[{rule}]", violation.key_path
        else:
            yield from others(violation, "expectedViolations[].", ["rule", "shouldViolate"])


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
        endings = ["**/" + re.sub(r"^(\.{0,2}[/\\]|~/)+", "", file.strip()) for file in files]
        patterns = fields._replace(data={"expectedContextFiles": endings}).patterns("expectedContextFiles")
        yield Check("expectedContextFiles", "used", (Matcher(read=patterns),))
    if fields.data.get("shouldDelegate"):
        yield Check("shouldDelegate", "used", (Matcher(subagent=("*",)),))


def _timeout(top: Fields) -> Iterator[Check]:
    milliseconds = top.number("timeout")
    if milliseconds:
        yield Check("timeout", "within", limits=(("seconds", milliseconds / 1000),))


def _approval(top: Fields, path: str) -> Iterator[Check]:
    """Yield the `approval` check, if the test asks for one."""
    gates = [each for each in top.children("expectedViolations") if each.text("rule") == "approval-gate"]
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
        is_inverted=any(gate.data.get("shouldViolate") for gate in gates),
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
