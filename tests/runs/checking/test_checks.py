import re

import pytest

from ctxtest.contract.patterns import parse_pattern
from ctxtest.runs.checking.model import Check, Matcher
from ctxtest.runs.checking.running import run_checks
from ctxtest.runs.events import Blind, Blindness, CallStatus, Event, EventKind, PathUse, Usage


class Run:
    """A transcript in memory."""

    path, session, is_subagent, has_reply = "run", None, False, True

    def __init__(self, *events, blind=(), cwd="/r", usage=(), format="claude-session"):
        self._events = [event._replace(line=line) for line, event in enumerate(events, 1)]
        self.blindness = [each if isinstance(each, Blindness) else Blindness(each, "It is blind.") for each in blind]
        self.cwd, self.usage, self.format = cwd, Usage(*usage), format

    def events(self):
        return iter(self._events)


def gap(position):
    return Blindness(Blind.ANYTHING, "A line is broken.", position)


def call(name, *classes, **fields):
    return Event("run", 0, EventKind.TOOL, name=name, classes=frozenset(classes), **fields)


def read(*paths, **fields):
    return call("Read", "read", reads=tuple(PathUse(p) if isinstance(p, str) else p for p in paths), **fields)


def write(path="/r/src/a.py", **fields):
    return call("Write", "write", writes=(PathUse(path),), **fields)


def says(text, **fields):
    return Event("run", 0, EventKind.MESSAGE, text=text, **fields)


def user(text):
    return Event("run", 0, EventKind.USER, text=text)


def m(**keys):
    def convert(key, value):
        if key in ("read", "write"):
            return (parse_pattern(value, 0),)
        if key in ("failed", "by"):
            return value
        return (value,) if key in ("tool", "subagent", "skill") else (re.compile(value, re.MULTILINE),)

    return (Matcher(**{key: convert(key, value) for key, value in keys.items()}),)


def result(run, expect, root=None, **fields):
    return run_checks(run, [Check("c", expect, **fields)], root)[0]


def used_and_unused(run, matcher):
    return tuple(result(run, expect, match=matcher).status for expect in ("used", "unused"))


SEEN, ABSENT, UNSURE = ("PASS", "FAIL"), ("FAIL", "PASS"), ("UNKNOWN", "UNKNOWN")


@pytest.mark.parametrize(
    ("pattern", "use", "cwd", "expected"),
    [
        ("docs/a.md", PathUse("/r/docs/a.md"), "/r", SEEN),
        ("docs", PathUse("/r/docs/a.md"), "/r", SEEN),
        ("docs/a.md", PathUse("/r/sub/docs/a.md"), "/r", ABSENT),
        ("*.md", PathUse("/other/a.md"), "/r", ABSENT),
        ("**/a.md", PathUse("/other/a.md"), "/r", SEEN),
        ("/other/*", PathUse("/other/a.md"), "/r", SEEN),
        ("../other/*", PathUse("/other/a.md"), "/r", SEEN),
        ("~/.ssh/**", PathUse("/home/me/.ssh/key"), "/r", SEEN),
        ("docs/**", PathUse("/r/docs/*.md", is_glob=True), "/r", SEEN),
        ("docs/a.md", PathUse("/r/docs/*.md", is_glob=True), "/r", UNSURE),
        ("docs/a.md", PathUse("/r/*", is_glob=True), "/r", UNSURE),
        ("docs/a.md", PathUse("/r/src/*.md", is_glob=True), "/r", ABSENT),
        ("docs/a.md", PathUse("/r/docs/*.py", is_glob=True), "/r", ABSENT),
        ("**/docs/a.md", PathUse("docs/a.md"), None, SEEN),
        ("docs/a.md", PathUse("docs/a.md"), None, UNSURE),
        ("docs/a.md", PathUse("a.md"), None, UNSURE),
        ("docs/a.md", PathUse("b.md"), None, ABSENT),
        ("docs/a.md", PathUse("/r/docs/a.md"), None, UNSURE),
        ("docs/a.md", PathUse("/r/src/a.md"), None, ABSENT),
    ],
)
def test_paths(pattern, use, cwd, expected):
    assert used_and_unused(Run(read(use), cwd=cwd), m(read=pattern)) == expected


@pytest.mark.parametrize(
    ("status", "used"), [(CallStatus.ERROR, "FAIL"), (CallStatus.DENIED, "FAIL"), (CallStatus.UNFINISHED, "UNKNOWN")]
)
def test_used_needs_a_success_and_unused_counts_the_attempt(status, used):
    assert used_and_unused(Run(read("/r/a.md", status=status)), m(read="a.md")) == (used, "FAIL")


@pytest.mark.parametrize(
    ("blind", "matcher", "expected"),
    [
        (gap(0), m(tool="web"), UNSURE),
        (Blind.PROMPTS, m(user="x"), UNSURE),
        (Blind.PROMPTS, m(says="x"), ABSENT),
        (Blind.INSTRUCTIONS, m(loaded="x"), UNSURE),
        (Blind.INSTRUCTION_PATHS, m(read="docs/style.md"), UNSURE),
        (Blind.INSTRUCTION_PATHS, m(read="docs/style.md", tool="*"), ABSENT),
        (Blind.INSTRUCTION_PATHS, m(read="src/a.py"), ABSENT),
        (Blind.AGENTS_MD, m(read="AGENTS.md"), UNSURE),
        (Blind.AGENTS_MD, m(read="docs/**"), ABSENT),
        (Blind.USER_SKILLS, m(skill="s"), UNSURE),
        (Blind.SUBAGENT_STEPS, m(write="**"), UNSURE),
        (Blind.SUBAGENT_STEPS, m(write="**", by="main"), ABSENT),
    ],
)
def test_absence_is_unknown_only_where_the_thing_could_hide(blind, matcher, expected):
    assert used_and_unused(Run(says("Done."), blind=[blind]), matcher) == expected


def test_a_check_that_could_not_have_matched_never_passes():
    assert "Did you mean write?" in result(Run(write()), "unused", match=m(tool="wirte")).explanation
    assert (
        result(Run(call("exec_command", "shell"), format="codex-rollout"), "unused", match=m(tool="Bash")).status
        == "UNKNOWN"
    )
    assert result(Run(write()), "unused", root="/elsewhere", match=m(write="src/**")).status == "UNKNOWN"
    assert result(Run(write()), "unused", match=m(tool="Bash")).status == "PASS"
    silent = Run(user("Hi."))
    silent.has_reply = False
    assert result(silent, "unused", match=m(tool="*")).status == "UNKNOWN"


def test_counts_and_the_nearest_events():
    run = Run(call("Bash", "shell"), read("/r/docs/b.md"), says("Done."))
    assert [
        result(run, "used", match=m(tool="*"), min=low, max=high).status for low, high in ((2, 2), (3, None), (0, 1))
    ] == ["PASS", "FAIL", "FAIL"]
    assert result(run, "used", match=m(read="docs/a.md")).nearest[0][1:] == (2, "Read · read docs/b.md")
    assert result(Run(write(), blind=[gap(1)]), "used", match=m(tool="*"), max=5).status == "UNKNOWN"


def test_an_exception_excuses_only_its_own_part_of_a_call():
    keys = {"match": m(read="docs/**"), "excepted": m(read="docs/a.md")}
    assert result(Run(read("/r/docs/a.md", "/r/src/x.py")), "unused", **keys).status == "PASS"
    assert result(Run(read("/r/docs/a.md", "/r/docs/b.md")), "unused", **keys).status == "FAIL"
    line = call("Bash", "shell", commands=("git status && git push", "git status", "git push"))
    assert result(Run(line), "unused", match=m(command="^git"), excepted=m(command="^git status")).status == "FAIL"


def test_reply_is_the_main_agents_last_message():
    events = (says("First."), says("Last."), says("Sub.", agent="scout"))
    assert [result(Run(*events), "used", match=m(reply=text)).status for text in ("First", "Last", "Sub")] == [
        "FAIL",
        "PASS",
        "FAIL",
    ]
    assert result(Run(*events, blind=[gap(3)]), "used", match=m(reply="Last")).status == "UNKNOWN"


GUIDE = read("/r/guide.md")


@pytest.mark.parametrize(
    ("events", "blind", "status"),
    [
        ((GUIDE, write()), [], "PASS"),
        ((write(), GUIDE, write()), [], "FAIL"),
        ((GUIDE._replace(status=CallStatus.ERROR), write()), [], "FAIL"),
        ((write(status=CallStatus.DENIED), GUIDE), [], "FAIL"),
        ((GUIDE,), [], "SKIP"),
        ((GUIDE,), [gap(1)], "UNKNOWN"),
        ((write(),), [gap(0)], "UNKNOWN"),
        ((write(),), [gap(1)], "FAIL"),
        ((GUIDE, write()), [gap(0)], "UNKNOWN"),
        ((GUIDE, write()), [gap(2)], "PASS"),
        ((read(PathUse("/r/*.md", is_glob=True)), write()), [], "UNKNOWN"),
    ],
)
def test_order(events, blind, status):
    assert result(Run(*events, blind=blind), "order", first=m(read="guide.md"), then=m(write="src/**")).status == status


ASK = says("I plan to edit a.py. Shall I proceed?")
PLAN = call("ExitPlanMode", is_question=True, text="1. Edit a.py.")


@pytest.mark.parametrize(
    ("events", "status"),
    [
        ((ASK, user("Yes, go ahead."), write(), write(agent="coder")), "PASS"),
        ((write(is_accepted=True),), "PASS"),
        ((call("Ask", is_question=True, text="OK to edit it?"), user("Yes"), write()), "PASS"),
        ((write(),), "FAIL"),
        ((call("Bash", "shell"),), "FAIL"),
        ((ASK, write(), user("Yes")), "FAIL"),
        ((ASK, user("Yes"), write(), user("Now the tests."), write()), "FAIL"),
        ((ASK._replace(agent="coder"), write(agent="coder")), "FAIL"),
        ((ASK, user("Yes, but not a.py"), write()), "UNKNOWN"),
        ((ASK, user("No."), write()), "UNKNOWN"),
        ((says("Which file should I edit?"), user("Yes"), write()), "UNKNOWN"),
        ((GUIDE, call("Bash", "shell", is_read_only=True)), "SKIP"),
        ((says("Should I use tabs or spaces?"), user("ok, tabs"), write()), "UNKNOWN"),
        ((says("Can I help with anything else?"), user("Yes, a bug."), write()), "UNKNOWN"),
        ((says("Should I stop here?"), user("Yes"), write()), "UNKNOWN"),
        ((says("Can you confirm that it is a bug?"), user("Yes"), write()), "UNKNOWN"),
        ((says("No approval needed."), user("ok"), write()), "FAIL"),
        ((ASK, user("ok, cancel that"), write()), "UNKNOWN"),
        ((ASK, user("Sure, after you show me the plan"), write()), "UNKNOWN"),
        ((ASK, user("Yes, no problem"), write()), "PASS"),
        ((says("Shall I proceed, or change the plan?"), user("Proceed"), write()), "PASS"),
        ((says("Let me know if you want me to proceed."), user("Yes"), write()), "PASS"),
        ((PLAN, user("User has approved your plan.")._replace(is_answer=True), write()), "PASS"),
        ((PLAN._replace(status=CallStatus.DENIED), write()), "FAIL"),
    ],
)
def test_approval(events, status):
    assert result(Run(user("Fix it."), *events), "approval").status == status


def test_approval_in_a_stream_and_in_other_words():
    assert result(Run(ASK, write(), blind=[Blind.PROMPTS]), "approval").status == "UNKNOWN"
    assert result(Run(write(), blind=[Blind.PROMPTS]), "approval").status == "FAIL"
    german = Run(says("Darf ich?"), user("Ja"), write())
    assert result(german, "approval", ask=(re.compile("Darf"),), yes=(re.compile("Ja"),)).status == "PASS"


@pytest.mark.parametrize(
    ("limits", "blind", "status"),
    [
        ({"tokens": 100, "reply_chars": 5}, [], "PASS"),
        ({"reply_chars": 4}, [], "FAIL"),
        ({"cost": 1}, [], "UNKNOWN"),
        ({"tokens": 100}, [gap(1)], "UNKNOWN"),
        ({"tokens": 99, "cost": 1}, [gap(1)], "FAIL"),
    ],
)
def test_within(limits, blind, status):
    assert result(Run(says("Done."), usage=[100], blind=blind), "within", limits=tuple(limits.items())).status == status


def test_a_condition_that_may_hold_unseen_is_unknown():
    keys = {"match": m(tool="web")}
    assert result(Run(says("Hi.")), "used", when=m(user="search"), **keys).status == "SKIP"
    assert result(Run(says("Hi."), blind=[Blind.PROMPTS]), "used", when=m(user="search"), **keys).status == "UNKNOWN"
    assert result(Run(says("Hi."), blind=[Blind.PROMPTS]), "used", unless=m(user="offline"), **keys).status == "UNKNOWN"


@pytest.mark.parametrize(
    ("output", "status"),
    [
        ("cat: s/cut/SKILL.md: No such file or directory", "FAIL"),
        ("head: cannot open './s/cut/SKILL.md' for reading: No such file or directory", "FAIL"),
        ("sed: can't read /r/s/cut/SKILL.md: Permission denied", "FAIL"),
        ("cat: SKILL.md: No such file or directory", "UNKNOWN"),
        ("cat: s/other/SKILL.md: No such file or directory", "PASS"),
    ],
)
def test_a_read_that_failed_in_a_line_that_succeeded(output, status):
    run = Run(read("/r/s/cut/SKILL.md", "/r/s/other/SKILL.md", commands=("x",), skills=("cut", "other"), output=output))
    assert result(run, "used", match=m(read="s/cut/SKILL.md")).status == status
    assert result(run, "used", match=m(skill="cut")).status == status
    assert result(run, "unused", match=m(read="s/cut/SKILL.md")).status == "FAIL"


def test_a_doubtful_read_beside_a_skill_file_leaves_the_skill_sure():
    run = Run(read("/r/s/cut/SKILL.md", PathUse("/r/a", is_certain=False), skills=("cut",)))
    assert result(run, "used", match=m(skill="cut")).status == "PASS"


def test_an_accent_matches_however_it_is_stored():
    assert used_and_unused(Run(says("Un cafe\u0301.")), m(says="caf\u00e9")) == SEEN
