"""The command as a whole, with the real agents, wrappers around them, and stand-ins for them."""

import json

import pytest

from tests.support.sandbox import Sandbox, real_program
from tests.support.workspace import skill

pytestmark = pytest.mark.slow
BOTH = ("codex", "claude")
FILES = {
    "repo/AGENTS.md": "Private words for every agent, on two\nlines.\n",
    "repo/.agents/skills/ship/SKILL.md": skill("ship"),
    "repo/.claude/skills/ship/SKILL.md": skill("ship"),
}
WRONG_PREDICTION = """
import sys
from ctxtest.cli import run
from ctxtest.graph import Excerpt, Kind, State
from ctxtest.runs.verify import verification

def wrong(*arguments, right=verification.predict):
    graph = right(*arguments)
    nodes = [n for n in graph.nodes if n.state is State.SENT and n.kind is not Kind.SKILL]
    user, project = nodes
    ghost = user._replace(path="/case/repo/ghost.md", text=Excerpt("Nobody sends this."))
    return graph._replace(nodes=(project._replace(text=Excerpt(project.text.text[:25]), lost_bytes=9), user, ghost))

verification.predict = wrong
sys.exit(run(["verify", "--format", "json"]))
"""
HANGING = """#!/bin/sh
[ "$1" = --version ] && exit
sleep 1000 &
setsid sleep 1000 &
touch /case/started
wait
"""
STOP_AND_LIST = """
import os, pathlib, subprocess, sys, time
verify = subprocess.Popen([sys.executable, "-m", "ctxtest", "verify", "--timeout", sys.argv[2]], stdout=sys.stderr)
while not os.path.exists("/case/started") and verify.poll() is None:
    time.sleep(0.02)
verify.send_signal(int(sys.argv[1]))
code = verify.wait()

def sleepers():
    try:
        return [path for path in pathlib.Path("/proc").glob("*/cmdline") if path.read_bytes().startswith(b"sleep")]
    except OSError:
        return sleepers()

for _ in range(100):
    time.sleep(0.05 * bool(sleepers()))
print(code, len(sleepers()), [name for name in os.listdir("/tmp") if name.startswith("ctxtest-")])
"""
POSTING = """#!/usr/bin/env python
import json, os, sys, urllib.request
if sys.argv[1] == "-p":
    body = json.dumps({"turns": [sys.argv[2]]}).encode()
    urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body)
"""


def kinds(outcome):
    return sorted((found["kind"], found.get("name") or found.get("path", "")) for found in outcome["differences"])


def wrapped(tmp_path, agent, before="", arguments=""):
    script = f'#!/bin/sh\n[ "$1" = --version ] && exit\n{before}\nexec {real_program(agent)} "$@" {arguments}\n'
    return Sandbox(tmp_path, {"files": FILES}, [agent]).install(agent, script)


def test_the_demo_agrees(tmp_path):
    report = Sandbox(tmp_path, agents=BOTH).copy_demo().verify("--target", "codex", "--target", "claude")
    assert [outcome["status"] for outcome in report["targets"]] == ["agrees", "agrees"]
    assert all(outcome["predictedSources"] and outcome["version"] for outcome in report["targets"])


def test_a_wrong_prediction_disagrees(tmp_path):
    own = {"home/.codex/AGENTS.md": "Be brief.", "home/.claude/CLAUDE.md": "Be brief."}
    result = Sandbox(tmp_path, {"files": FILES | own}, BOTH).python(WRONG_PREDICTION)
    assert result.code == 1, result.stderr
    for outcome in json.loads(result.stdout)["targets"]:
        assert [kind for kind, _ in kinds(outcome)] == ["cut", "not-predicted", "not-sent", "order"]
    assert "Private" not in result.stdout and "brief" not in result.stdout


@pytest.mark.parametrize(
    ("agent", "before", "arguments", "expected"),
    [
        ("codex", "", "-c developer_instructions=More", [("not-predicted", "")]),
        ("codex", "", "-c project_doc_max_bytes=30", [("cut", "AGENTS.md")]),
        ("codex", "cd /tmp", "", [("not-sent", "AGENTS.md"), ("not-sent", "ship")]),
        (
            "claude",
            "echo More > /case/CLAUDE.md",
            "",
            [("not-predicted", "/case/CLAUDE.md"), ("not-sent", "AGENTS.md")],
        ),
        ("claude", "mkdir .claude/commands; echo Go > .claude/commands/go.md", "", [("not-predicted", "go")]),
        ("claude", "", "--append-system-prompt More", [("not-predicted", "addition")]),
        ("claude", "", "--system-prompt More", [("not-predicted", "")]),
        ("claude", "cd /tmp", "", [("not-sent", "AGENTS.md"), ("not-sent", "ship")]),
    ],
)
def test_a_wrapper_that_adds_or_drops_context_is_noticed(tmp_path, agent, before, arguments, expected):
    outcome = wrapped(tmp_path, agent, before, arguments).outcome(agent)
    assert (outcome["status"], kinds(outcome)) == ("disagrees", expected)


def test_a_missing_agent_is_named_and_does_not_fail_the_other(tmp_path):
    result = Sandbox(tmp_path, {"files": FILES}, ["codex"]).run("verify")
    assert result.code == 0
    assert result.stdout.endswith("codex: agrees · claude: not installed\n")


def test_no_agent_is_no_agreement_and_the_repository_supplies_none(tmp_path):
    box = Sandbox(tmp_path, agents=()).write({"codex": "#!/bin/sh\ntouch /case/fired"}).with_env(PATH=".::/usr/bin")
    (box.repo / "codex").chmod(0o755)
    assert box.verify()["exitCode"] == 2
    assert not (box.root / "fired").exists()


@pytest.mark.parametrize(("script", "status"), [(POSTING, "unrecognised"), ("#!/bin/sh\nexit 3", "not-recorded")])
def test_no_usable_request_is_no_agreement_even_with_nothing_predicted(tmp_path, script, status):
    report = Sandbox(tmp_path, agents=()).install("claude", script).verify("--target", "claude")
    assert (report["exitCode"], report["targets"][0]["status"]) == (2, status)


def test_a_predicted_refusal_and_the_home_folder(tmp_path):
    box = Sandbox(tmp_path, {"files": {"home/.codex/config.toml": "="}}, BOTH)
    report = box.verify()
    assert (report["exitCode"], [each["status"] for each in report["targets"]]) == (2, ["will-not-start", "agrees"])
    assert box.outcome("claude", "-C", "../home")["status"] == "refused"


def test_recorded_answers_count_and_the_contracts_assumptions_do_not(tmp_path):
    files = {
        "repo/.codex/config.toml": "developer_instructions = 'Be brief.'",
        "other/.codex/config.toml": "[projects.'/case/repo']\ntrust_level = 'trusted'",
        "repo/.context-tests.yml": "version: 1\nassume: {trust: true}\nassertions: [{id: a, expect: skill, name: x}]",
    }
    box = Sandbox(tmp_path, {"files": files}, ["codex"])
    outcomes = box.outcome("codex"), box.outcome("codex", "--home", "../other")
    assert [(each["status"], each["predictedSources"]) for each in outcomes] == [("agrees", 0), ("agrees", 1)]


@pytest.mark.parametrize(("signal", "timeout", "code"), [(0, 2, 2), (2, 60, 130), (15, 60, 143), (1, 60, 129)])
def test_no_process_or_folder_outlives_a_timeout_or_a_signal(tmp_path, signal, timeout, code):
    box = Sandbox(tmp_path, agents=()).install("codex", HANGING)
    assert box.python(STOP_AND_LIST, str(signal), str(timeout)).stdout == f"{code} 0 []\n"
    assert (box.root / "started").exists()


@pytest.mark.parametrize("seconds", ["0", "nan", "soon"])
def test_a_bad_timeout(tmp_path, seconds):
    result = Sandbox(tmp_path, agents=()).run("verify", "--timeout", seconds)
    assert result.code == 2 and "--timeout" in result.stderr
