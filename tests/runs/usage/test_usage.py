import json
from hashlib import sha256

import pytest

from tests.support.cases import FIXTURES
from tests.support.workspace import skill, validator

RULES = "Run the tests before you commit.\n"
CLAUDE = "../home/.claude/projects"
RECORDED = FIXTURES / "transcripts"


def session(*calls, cwd="/case/repo", is_error=False, is_whole=True):
    def record(kind, content):
        return json.dumps({"type": kind, "sessionId": "s", "cwd": cwd, "message": {"content": content}}) + "\n"

    text = record("user", "A private prompt.")
    for name, arguments in calls:
        text += record("assistant", [{"type": "tool_use", "id": "c", "name": name, "input": arguments}])
        text += record("user", [{"type": "tool_result", "tool_use_id": "c", "is_error": is_error}])
    return text + (record("assistant", "A private reply.") if is_whole else "")


def invoke(name):
    return "Skill", {"skill": name}


@pytest.fixture
def project(workspace):
    return workspace.write(
        {
            "AGENTS.md": RULES,
            "src/CLAUDE.md": "Use type hints.\n",
            ".claude/skills/release/SKILL.md": skill("release", "Cut a release."),
            ".claude/skills/audit/SKILL.md": skill("audit", "Audit the code. " * 10),
            ".claude/agents/reviewer.md": "---\nname: reviewer\ndescription: Reviews code.\n---\nReview.\n",
        }
    )


def usage(workspace, *arguments):
    result = workspace.run("usage", *arguments, "--format", "json")
    assert result.code == 0, result.stderr
    report = json.loads(result.stdout)
    validator("usage").validate(report)
    return report


def column(report, section, key="sessions"):
    return {each["name"]: each[key] for each in report[section]}


def test_sessions_are_counted_not_calls(project):
    project.write(
        {
            "t/a.jsonl": session(invoke("release"), invoke("release"), invoke("built-in")),
            "t/b.jsonl": session(("Bash", {"command": "cat .claude/skills/release/SKILL.md src/CLAUDE.md"}), cwd="/w"),
            "t/c.jsonl": session(invoke("audit"), is_error=True),
            "t/notes.md": "Notes.",
        }
    )
    report = usage(project, "t")
    assert (report["sessions"], report["gapped"], report["passedOver"]) == (3, 0, 1)
    assert column(report, "skills") == {"release": 2, "built-in": 1, "audit": 0}
    assert column(report, "files")["src/CLAUDE.md"] == 1
    assert column(report, "skills", "isUnused") == {"release": False, "built-in": False, "audit": True}


def test_what_is_unused_costs_what_show_says(project):
    project.write({"t/a.jsonl": session(invoke("release"))})
    (context,) = json.loads(project.run("show", "--target", "claude", "--format", "json").stdout)["targets"]
    cost = sum(part["estimatedTokens"] for part in context["parts"] if part.get("name") in ("audit", "reviewer"))
    assert usage(project, "t")["agents"] == [{"agent": "claude", "sessions": 1, "unusedTokens": cost}]
    page = project.run("usage", "t").stdout
    assert f"about {cost} tokens to each conversation of claude" in page
    assert "private" not in page


def test_a_skill_of_an_agent_with_no_sessions_is_not_called_unused(project):
    project.write({"t/a.jsonl": session(), ".agents/skills/deploy/SKILL.md": skill("deploy", "Deploy.")})
    assert column(usage(project, "t"), "skills", "isUnused")["deploy"] is False


def test_a_session_that_is_cut_off_could_hide_a_use(project):
    project.write({"t/a.jsonl": session(invoke("release"), is_whole=False)})
    report = usage(project, "t")
    assert (report["gapped"], column(report, "skills", "unknown")) == (1, {"release": 0, "audit": 1})
    assert "1 session could hide a use" in project.run("usage", "t").stdout
    project.write({"t/b.jsonl": session(invoke("built-in"))})
    assert column(usage(project, "t"), "skills", "unknown")["built-in"] == 1


def rollout(cwd):
    def said(role, text):
        return {"type": "response_item", "payload": {"type": "message", "role": role, "content": [{"text": text}]}}

    meta = {"type": "session_meta", "payload": {"cwd": cwd}}
    records = [meta, said("user", f"# AGENTS.md instructions\n{RULES}"), said("user", "Go."), said("assistant", "Ok.")]
    return "".join(json.dumps(record) + "\n" for record in records)


def test_a_file_that_is_not_named_is_known_by_its_text(project):
    project.write({"t/a.jsonl": rollout("/w"), "t/b.jsonl": rollout("/w").replace("tests", "checks")})
    report = usage(project, "t")
    assert (column(report, "files")["AGENTS.md"], column(report, "files", "unknown")["AGENTS.md"]) == (1, 1)


def test_the_default_is_this_projects_sessions_in_the_agents_folders(project):
    chat = next((RECORDED / "gemini/whole/saved/chats").glob("*.jsonl")).read_text()
    events = next((RECORDED / "copilot/whole/saved").glob("*/events.jsonl")).read_text()
    project.write(
        {
            f"{CLAUDE}/-case-repo/a.jsonl": session(invoke("release")),
            f"{CLAUDE}/-case-repo/empty.jsonl": "",
            f"{CLAUDE}/-case-repo-src/b.jsonl": session(cwd="/case/repo/src"),
            f"{CLAUDE}/-case-repo-old/c.jsonl": session(invoke("audit"), cwd="/case/repo-old"),
            "../home/.codex/sessions/2026/01/02/rollout-1.jsonl": rollout("/case/repo"),
            "../home/.codex/sessions/2026/01/02/rollout-2.jsonl": rollout("/elsewhere"),
            "../home/.gemini/tmp/repo/.project_root": "/case/repo",
            "../home/.gemini/tmp/repo/chats/a.jsonl": chat,
            f"../home/.gemini/tmp/{sha256(b'/case/repo').hexdigest()}/chats/b.jsonl": chat,
            "../home/.gemini/tmp/other/chats/c.jsonl": chat,
            "../home/.copilot/session-state/a/events.jsonl": events,
        }
    )
    report = usage(project)
    agents = {each["agent"]: each["sessions"] for each in report["agents"]}
    assert agents == {"claude": 2, "codex": 1, "gemini": 2, "copilot": 1}
    assert column(report, "skills") == {"release": 4, "audit": 0}
    assert column(report, "subagents") == {"reviewer": 3}
    assert usage(project, "--target", "codex")["sessions"] == 1


@pytest.mark.parametrize("agent", ["gemini", "copilot", "opencode"])
def test_a_session_in_two_forms_counts_once(project, agent):
    folder = RECORDED / agent / "whole"
    project.write({f"t/{path.relative_to(folder).as_posix()}": path.read_text() for path in folder.rglob("*.json*")})
    assert usage(project, "t")["sessions"] == 1


def test_no_session_is_an_error_and_not_a_list_of_unused_skills(project):
    project.write({"t/a.jsonl": session(is_whole=False)})
    for arguments, words in (((), "no saved session"), (("src",), "no transcript"), (("t",), "model answered")):
        result = project.run("usage", *arguments)
        assert (result.code, result.stdout) == (2, "")
        assert words in result.stderr


def test_the_report_does_not_replace_a_transcript(project):
    project.write({"t/a.jsonl": session()})
    assert project.run("usage", "t", "--output", "t/a.jsonl").code == 2
    assert (project.repo / "t/a.jsonl").read_text() == session()
