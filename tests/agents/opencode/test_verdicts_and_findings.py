"""What the recordings cannot show: verdicts under chance, findings, and hard input."""

import json

import pytest

from tests.support.workspace import Workspace, skill

TARGET = ("--target", "opencode")


def statuses(workspace, *assertions):
    return [trace["status"] for trace in workspace.contract(*assertions).json(*TARGET)["traces"]]


def warnings(workspace):
    return [finding["code"] for finding in workspace.findings(*TARGET) if finding["severity"] == "warning"]


def listing(*entries):
    return {"opencode.json": json.dumps({"instructions": entries})}


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)


def test_skills_of_one_name_that_differ_settle_only_the_name(space):
    space.write({".agents/skills/a/SKILL.md": skill("a", "First."), ".claude/skills/a/SKILL.md": skill("a", "Other.")})
    subjects = [{"contains": "First."}, {"contains": "Other."}, {"source": ".agents/**"}, {"source": ".claude/**"}]
    open_ones = ({"expect": expect, **subject} for expect in ("available", "unavailable") for subject in subjects)
    assert statuses(space, {"expect": "skill", "name": "a"}, *open_ones) == ["PASS", *["UNKNOWN"] * 8]
    assert warnings(space) == ["shadowed-skill"]


def test_a_same_name_without_a_description_leaves_even_the_name_open(space):
    space.write({".agents/skills/a/SKILL.md": skill("a"), ".claude/skills/a/SKILL.md": "---\nname: a\n---\n"})
    assert statuses(space, {"expect": "skill", "name": "a"}) == ["UNKNOWN"]


def test_a_folder_that_shares_the_start_folders_prefix_is_conditional(space):
    space.write({"app/x.ts": "x", "app-web/AGENTS.md": "Web.", "lib/AGENTS.md": "Lib."})
    guards = ({"expect": "unavailable", "contains": text, "cwd": "app"} for text in ("Web.", "Lib."))
    assert statuses(space, *guards) == ["UNKNOWN", "PASS"]


def test_urls_are_named_as_runtimes_and_are_no_fault(space):
    url = "https://example.invalid/a"
    space.write({"opencode.json": json.dumps({"instructions": [url], "skills": {"urls": [url]}})})
    report = json.dumps(space.json(*TARGET))
    assert "instructions from a URL" in report
    assert "skills from a URL" in report
    assert warnings(space) == []


@pytest.mark.parametrize(
    ("files", "codes"),
    [
        ({"AGENTS.md": "One.", "sub/CLAUDE.md": "Two."}, ["shadowed-instructions"]),
        ({"AGENTS.md": "One.", "CLAUDE.md": "@AGENTS.md\nFor Claude.", "CONTEXT.md": "Terms."}, []),
        ({"AGENTS.md": "One.", "CLAUDE.md": "Two.", **listing("CLAUDE.md")}, []),
        ({"AGENTS.md": "See @a.md", "a.md": "A."}, ["unexpanded-import"]),
        ({"AGENTS.md": "See @a.md", "a.md": "A.", **listing("a.md")}, []),
        (listing("gone.md"), ["broken-import"]),
        (listing("rules/*.md"), ["dead-rule-pattern"]),
        ({**listing("RULES.md"), "pkg/RULES.md": "For one start folder."}, []),
        ({".opencode/AGENTS.md": "One."}, ["misplaced-file"]),
        ({".opencode/AGENTS.md": "One.", **listing(".opencode/AGENTS.md")}, []),
        ({".opencode/skills/a/SKILL.md": "---\nname: a\n---\n"}, ["skipped-skill"]),
        ({"AGENTS.md": "Café.".encode("latin-1")}, ["unreadable-surface"]),
        (listing("a" * 1001), ["unreadable-surface"]),
        (listing("{a,b}" * 20), ["unreadable-surface"]),
        ({**listing("*a" * 200 + "b", "+(a|aa)" * 50 + "b"), "a" * 200: "A."}, ["dead-rule-pattern"] * 2),
        ({"opencode.json": "[" * 100_000}, ["unreadable-surface"]),
        ({".opencode/skills/a/SKILL.md": "---\nname: " + "[" * 100_000}, ["unreadable-skill"]),
    ],
)
def test_warnings(space, files, codes):
    assert warnings(space.write(files)) == codes


@pytest.mark.parametrize(("other", "status"), [("One.", "PASS"), ("Two.", "UNKNOWN")])
@pytest.mark.parametrize("kind", ["agent", "mode"])
def test_which_of_two_files_for_one_agent_wins_is_unknown(workspace, kind, other, status):
    workspace.write({f".opencode/{kind}/build.md": other, f".opencode/{kind}s/build.md": "One."})
    assert workspace.status("opencode", expect="available", contains="One.") == status
