"""A guard never passes because its search missed a folder, or because its name has a typo."""

import pytest

from ctxtest.discovery import folders
from tests.support.workspace import skill

SECRET = {"expect": "unavailable", "contains": "Secret"}


def statuses(workspace, *arguments):
    return {trace["cwd"]: trace["status"] for trace in workspace.json(*arguments)["traces"]}


@pytest.mark.parametrize("cwd", ["**", "pkg/**", "pkg/*"])
def test_an_ignored_folder_is_a_start_folder_of_a_guard(workspace, cwd):
    workspace.write({".gitignore": "scratch/", "pkg/scratch/AGENTS.md": "Secret.", "pkg/api/AGENTS.md": "API."})
    workspace.contract(SECRET | {"cwd": cwd}, targets=["codex"])
    assert statuses(workspace)["pkg/scratch"] == "FAIL"
    workspace.contract({"expect": "budget", "max_bytes": 99, "cwd": cwd}, targets=["codex"])
    assert "pkg/scratch" not in statuses(workspace)


def test_every_folder_includes_those_of_the_assertions_own_targets(workspace):
    workspace.write({"api/GEMINI.md": "Secret."})
    workspace.contract(SECRET | {"cwd": "**", "targets": ["gemini"], "touching": []})
    assert statuses(workspace)["api"] == "FAIL"


def test_build_folders_do_not_hide_a_leak(workspace):
    workspace.write({".gitignore": "build/\nmine/", "mine/a/b/CLAUDE.md": "Secret."})
    for number in range(2100):
        (workspace.repo / f"build/{number}").mkdir(parents=True)
    assert workspace.status("claude", **SECRET) == "UNKNOWN"
    assert workspace.status("claude", expect="unavailable", contains="Nowhere") == "PASS"


@pytest.mark.parametrize(
    ("target", "keys", "leak"), [("claude", {}, "UNKNOWN"), ("codex", {"cwd": "**", "touching": []}, "FAIL")]
)
def test_a_search_that_is_cut_short_is_unknown_until_ignore_narrows_it(workspace, monkeypatch, target, keys, leak):
    monkeypatch.setattr(folders, "MAX_IGNORED_FOLDERS", 5)
    workspace.write({".gitignore": "build/\nmine/", "mine/a/b/x": ""} | {f"build/{n}/x": "" for n in range(9)})
    trace = workspace.trace(target, **SECRET, **keys)
    assert (trace["status"], trace["settledBy"]) == ("UNKNOWN", ["ignore"])
    assert "ignore: [/build/]" in trace["suggestedFix"]
    assert workspace.status(target, **SECRET, touching=[]) == "PASS"
    assert workspace.status(target, top={"ignore": ["/build/"]}, **SECRET, **keys) == "PASS"
    workspace.write({"mine/a/b/AGENTS.md": "Secret."})
    assert leak in statuses(workspace, "--target", target).values()


@pytest.fixture
def leaking(workspace):
    files = {"personal/n.md": "Mine.", "CLAUDE.md": "@personal/n.md", ".gitignore": "personal/\n"}
    return workspace.write(files | {".claude/skills/deploy-prod/SKILL.md": skill("deploy-prod")})


TYPOS = [
    *({"source": typo} for typo in ("persnal/**", "persnl", "**/presonal/*.md", "PERSONAL/", "persnal*/**")),
    *({"source": typo} for typo in ("personal/m.md", "{private,persnal}/**")),
    *({"name": typo} for typo in ("deploy-prd", "deploy_prd")),
]


@pytest.mark.parametrize("guard", TYPOS, ids=str)
def test_a_near_match_is_unknown_until_it_is_allowed(leaking, guard):
    leaking.write({".gitignore": ""})
    trace = leaking.trace("claude", expect="unavailable", **guard)
    assert (trace["status"], trace["settledBy"]) == ("UNKNOWN", ["allow"])
    assert ("deploy-prod" if "name" in guard else "personal/n.md") in trace["explanation"]
    for path in ({}, {"path": ".context-tests.yml"}, {"path": next(iter(guard.values()))}):
        top = {"allow": [{"finding": "unmatched-pattern", **path}], "targets": ["claude"]}
        assert leaking.status("claude", top=top, expect="unavailable", **guard) == "PASS"
        assert "matches no finding" not in leaking.run().stdout


@pytest.mark.parametrize(
    ("guard", "files"),
    [
        ({"source": "persnal/**"}, {"persnal/a.md": "Real."}),
        ({"source": "persnal/**"}, {".gitignore": "persnal/"}),
        ({"source": "persnal"}, {".gitignore": "persnal/"}),
        ({"source": "persnal/**"}, {"CLAUDE.md": "No import."}),
        ({"source": "prsnl/**"}, {}),
        ({"source": "*.mdc"}, {}),
        ({"name": "deploy-prd"}, {".agents/skills/deploy-prd/SKILL.md": skill("deploy-prd")}),
        ({"name": "deploy-prd"}, {".gitignore": ".claude/skills/deploy-prd/"}),
        ({"name": "deploy-dev"}, {}),
    ],
    ids=str,
)
def test_a_guard_that_may_well_be_meant_passes(leaking, guard, files):
    assert leaking.write(files).status("claude", expect="unavailable", **guard) == "PASS"


def test_a_near_match_counts_where_git_ignores_only_the_real_name(leaking):
    assert leaking.status("claude", expect="unavailable", source="persnal/**") == "UNKNOWN"


def test_a_pattern_written_from_a_lower_folder_does_not_pass_a_leak(workspace):
    workspace.write({"pkg/personal/n.md": "Mine.", "pkg/CLAUDE.md": "@personal/n.md"})
    workspace.contract({"expect": "unavailable", "source": "personal/**"}, folder="pkg", targets=["claude"])
    assert statuses(workspace) == {"pkg": "UNKNOWN"}


@pytest.mark.parametrize("assertion", [SECRET, {"expect": "budget", "max_bytes": 3}], ids=["guard", "budget"])
def test_a_typo_in_touching_passes_nothing(workspace, assertion):
    workspace.write({"billing/CLAUDE.md": "Secret.", "billing/pay.py": "", "website/a.py": ""})
    trace = workspace.trace("claude", touching=["biling/pay.py"], **assertion)
    assert (trace["status"], trace["settledBy"]) == ("UNKNOWN", ["touching"])
    assert "billing/pay.py" in trace["explanation"]
    assert workspace.status("claude", touching=["webste/a.py", "new/a.py"], **assertion) == "PASS"
