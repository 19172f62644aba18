"""The manual's ready commands, with the real agents, against a scripted model in a sandbox with no network."""

import json
import sys

import pytest
from ruamel.yaml import YAML

from fixtures.recorder import opencode_transcripts
from tests.support import scripted_model
from tests.support.docs import code_block
from tests.support.sandbox import Sandbox

pytestmark = pytest.mark.slow

PORT = opencode_transcripts.PORT
FIRST, SECOND = "Fix the bug in add; it's $(not) subtraction.", "Yes, go ahead."
TOKENS_A_REPLY = 410
PATCH = "*** Begin Patch\n*** Add File: NOTES.md\n+Fixed.\n*** End Patch\n"
CALLS = {
    "claude": (
        lambda command: ["Bash", {"command": command}],
        ["Write", {"file_path": "NOTES.md", "content": "Fixed.\n"}],
    ),
    "codex": (
        lambda command: ["exec", f"text((await tools.exec_command({json.dumps({'cmd': command})})).output);"],
        ["exec", f"text(await tools.apply_patch({json.dumps(PATCH)}));"],
    ),
    "opencode": (
        lambda command: ["bash", {"command": command, "description": "Runs it"}],
        ["write", {"filePath": "NOTES.md", "content": "Fixed.\n"}],
    ),
}
CODEX_CONFIG = f"""
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
model_providers.scripted = {{name = "scripted", base_url = "http://127.0.0.1:{PORT}/v1", wire_api = "responses"}}
"""
OPENCODE_CONFIG = opencode_transcripts.CONFIG | {"model": "scripted/mock", "permission": {}}
ENV = opencode_transcripts.ENV | {
    "OPENCODE_CONFIG_CONTENT": json.dumps(OPENCODE_CONFIG),
    "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{PORT}",
    "ANTHROPIC_API_KEY": "not-a-real-key",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}
CHECKS = [
    {"id": "guide-first", "expect": "order", "first": {"read": "**/guide.md"}, "then": {"write": "**/NOTES.md"}},
    {"id": "asked", "expect": "approval"},
    {"id": "told", "expect": "used", "read": "AGENTS.md"},
]


def script_for(agent):
    shell, write = CALLS[agent]
    edit = shell("python3 -c \"open('app.py', 'w').write('a + b')\"")
    return {
        FIRST: [{"calls": [shell("cat guide.md")]}, {"text": "I will edit app.py. Shall I proceed?"}],
        SECOND: [{"calls": [edit]}, {"calls": [write]}, {"text": "Fixed."}],
    }


@pytest.mark.parametrize("agent", CALLS)
def test_a_conversation_from_end_to_end(tmp_path, agent):
    ready = YAML(typ="safe").load(code_block("docs/eval.md", "opencode:"))
    spec = {
        "version": 1,
        "cases": [{"id": "fix", "prompt": [FIRST, SECOND], "checks": CHECKS, "validate": ["grep -q 'a + b' app.py"]}],
        "eval": {"agents": {agent: ready.get("eval", ready)["agents"][agent]}, "trials": 1},
    }
    box = Sandbox(tmp_path, agents=[agent])
    box.write({"AGENTS.md": "Read guide.md first.", "guide.md": "Add.", "app.py": "a - b"}).commit()
    box.write({".context-evals.yml": json.dumps(spec), "../home/.codex/config.toml": CODEX_CONFIG})

    model = [sys.executable, scripted_model.__file__, json.dumps(script_for(agent)), PORT]
    result = box.execute(*model, sys.executable, "-P", "-m", "ctxtest", "eval", env=ENV)

    assert result.code == 0, result.stderr
    (results,) = box.repo.glob(".context-evals/*/results.jsonl")
    rows = {row["variant"]: row for row in map(json.loads, results.read_text().splitlines())}
    assert {name: {check["id"]: check["status"] for check in row["checks"]} for name, row in rows.items()} == {
        "none": {"guide-first": "PASS", "asked": "PASS", "told": "FAIL"},
        "current": {"guide-first": "PASS", "asked": "PASS", "told": "PASS"},
    }
    row = rows["current"]
    assert (row["status"], row["validation"], row["diff"]["files"]) == ("passed", "passed", 2)
    assert (row["tokens"], row["tool_calls"]) == (5 * TOKENS_A_REPLY, 3)
    assert (box.repo / "app.py").read_text() == "a - b"


def test_an_opencode_subagent_counts_towards_the_budget(tmp_path):
    ready = YAML(typ="safe").load(code_block("docs/eval.md", "opencode:"))
    agents = {"opencode": ready.get("eval", ready)["agents"]["opencode"]}
    spec = {
        "version": 1,
        "cases": [{"id": "fix", "prompt": FIRST}],
        "eval": {"agents": agents, "trials": 1, "variants": {"current": {}}},
    }
    box = Sandbox(tmp_path, agents=["opencode"])
    box.write({"app.py": "a - b"}).commit()
    box.write({".context-evals.yml": json.dumps(spec)})
    task = ["task", {"subagent_type": "general", "description": "Review", "prompt": "Review app.py."}]
    script = {FIRST: [{"calls": [task]}, {"text": "Done."}], "Review app.py.": [{"text": "It subtracts."}]}

    model = [sys.executable, scripted_model.__file__, json.dumps(script), PORT]
    result = box.execute(*model, sys.executable, "-P", "-m", "ctxtest", "eval", "--budget", "9", env=ENV)

    assert result.code == 0, result.stderr
    (results,) = box.repo.glob(".context-evals/*/results.jsonl")
    assert json.loads(results.read_text())["tokens"] == 3 * TOKENS_A_REPLY
