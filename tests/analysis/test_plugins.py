"""A repository that is the source of plugins: each is checked alone, and a contract can take them as installed."""

import json

import pytest

from tests.support.workspace import skill

MANIFESTS = {
    "claude": ".claude-plugin/plugin.json",
    "codex": ".codex-plugin/plugin.json",
    "gemini": "gemini-extension.json",
}
CATALOGUES = {"claude": ".claude-plugin/marketplace.json", "codex": ".agents/plugins/marketplace.json"}
REMOTE = {"name": "far", "source": {"source": "github", "repo": "example/far"}}


def plugin(agent, name="p", /, **keys):
    manifest = json.dumps({"name": name, "version": "1.0.0", **keys})
    return {f"{name}/{MANIFESTS[agent]}": manifest, f"{name}/skills/go/SKILL.md": skill("go")}


def marketplace(agent, *entries, **keys):
    return {CATALOGUES[agent]: json.dumps({"name": "m", "owner": {"name": "o"}, "plugins": entries, **keys})}


def settings(**keys):
    return {".claude/settings.json": json.dumps(keys)}


@pytest.mark.parametrize("agent", MANIFESTS)
def test_a_healthy_plugin_is_counted_and_is_not_the_repositorys_own_context(workspace, agent):
    workspace.write(plugin(agent))
    report = workspace.json("--target", agent)
    assert report["plugins"] == [{"target": agent, "name": "p", "path": "p", "sources": 0, "skills": 1}]
    assert report["summary"]["warnings"] == 0
    assert report["targets"][0]["skills"] == []


@pytest.mark.parametrize(
    ("agent", "keys", "code", "skills"),
    [
        ("claude", {"agents": ["./agents"]}, "skipped-skill", 0),
        ("claude", {"skills": "./gone"}, "ignored-setting", 1),
        ("codex", {"keywords": "a"}, "skipped-skill", 0),
        ("codex", {"skills": "own"}, "ignored-setting", 1),
        ("codex", {"skills": "./gone"}, "ignored-setting", 0),
        ("gemini", {"name": "my_tools"}, "skipped-skill", 0),
        ("gemini", {"contextFileName": "GONE.md"}, "ignored-setting", 1),
    ],
)
def test_a_fault_in_a_manifest_is_one_warning(workspace, agent, keys, code, skills):
    workspace.write(plugin(agent, **keys))
    assert workspace.warnings("--target", agent) == [(code, f"p/{MANIFESTS[agent]}")]
    assert workspace.json("--target", agent)["plugins"][0]["skills"] == skills


@pytest.mark.parametrize("agent", MANIFESTS)
def test_a_rejected_skill_of_a_plugin_is_found(workspace, agent):
    workspace.write({**plugin(agent), "p/skills/go/SKILL.md": "---\nname: go\ndescription: Goes.\n"})
    assert workspace.warnings("--target", agent) == [("skipped-skill", "p/skills/go/SKILL.md")]


def test_parts_that_claude_code_passes_over_are_found(workspace):
    files = {"p/commands/a.md": skill("a"), "p/commands/b.md": skill("b"), "p/.claude-plugin/agents/c.md": skill("c")}
    workspace.write({**plugin("claude", commands=["./commands/a.md"]), **files})
    assert workspace.warnings("--target", "claude") == [
        ("ignored-setting", "p/.claude-plugin/plugin.json"),
        ("misplaced-file", "p/.claude-plugin/agents"),
    ]


def test_many_plugins_share_no_budget_and_one_fault_is_one_finding(workspace):
    for number in range(80):
        keys = {"agents": ["./agents"]} if number % 2 else {}
        workspace.write(plugin("claude", f"p{number}", **keys))
        workspace.write({f"p{number}/skills/go/SKILL.md": skill("go", "word " * 200)})
    (finding,) = workspace.findings("--target", "claude")
    assert len(finding["details"]) == 40
    assert len(workspace.run("--target", "claude").stdout.splitlines()) < 30


@pytest.mark.parametrize("agent", CATALOGUES)
@pytest.mark.parametrize("source", ["./gone", "p", "./../p"])
def test_an_entry_that_leads_nowhere_is_a_warning_and_a_remote_one_is_not(workspace, agent, source):
    workspace.write({**plugin(agent), **marketplace(agent, REMOTE, {"name": "p", "source": source})})
    assert workspace.warnings("--target", agent) == [("skipped-skill", CATALOGUES[agent])]


def test_codex_refuses_a_plugin_whose_entry_has_another_name(workspace):
    workspace.write({**plugin("codex"), **marketplace("codex", {"name": "q", "source": "./p"})})
    assert workspace.warnings("--target", "codex") == [("skipped-skill", "p/.codex-plugin/plugin.json")]


def test_entries_that_share_a_folder_are_separate_plugins(workspace):
    entries = [{"name": name, "source": "./", "strict": False, "skills": [f"./skills/{name}"]} for name in "ab"]
    workspace.write({**marketplace("claude", *entries), **{f"skills/{name}/SKILL.md": skill(name) for name in "ab"}})
    assert [(each["name"], each["skills"]) for each in workspace.json()["plugins"]] == [("a", 1), ("b", 1)]


@pytest.mark.parametrize(("agent", "name"), [("claude", "p:go"), ("codex", "p:go"), ("gemini", "go")])
def test_a_contract_judges_with_its_plugins_installed(workspace, agent, name):
    workspace.write(plugin(agent))
    assert workspace.status(agent, expect="skill", name=name) == "FAIL"
    assert workspace.status(agent, expect="skill", name=name, top={"plugins": ["p"]}) == "PASS"
    assert workspace.status(agent, expect="unavailable", name=name, top={"plugins": ["p"]}) == "FAIL"
    workspace.write(plugin(agent, version=None if agent == "gemini" else 1))
    assert workspace.status(agent, expect="skill", name=name, top={"plugins": ["p"]}) == "FAIL"
    assert len(workspace.warnings("--target", agent)) == 1


def test_a_marketplace_in_the_contract_installs_all_of_its_plugins(workspace):
    entries = [{"name": name, "source": f"./{name}"} for name in "pq"]
    workspace.write({**plugin("claude"), **plugin("claude", "q"), **marketplace("claude", *entries)})
    assert workspace.status("claude", expect="skill", name="q:go", top={"plugins": ["."]}) == "PASS"
    assert workspace.status("claude", expect="skill", name="q:go", top={"plugins": ["p"]}) == "FAIL"


@pytest.mark.parametrize("path", ["gone", "p/skills", ".."])
def test_a_contract_refuses_what_is_no_plugin(workspace, path):
    workspace.write(plugin("claude"))
    workspace.contract({"expect": "skill", "name": "go"}, plugins=[path])
    result = workspace.run()
    assert result.code == 2
    assert "plugins cannot be" in result.stderr


def test_an_enabled_entry_with_a_remote_source_is_not_missing(workspace):
    known = {"m": {"source": {"source": "directory", "path": "."}}}
    workspace.write(marketplace("claude", REMOTE))
    workspace.write(settings(enabledPlugins={"far@m": True}, extraKnownMarketplaces=known))
    assert workspace.warnings("--target", "claude") == []


def test_plugins_from_no_known_marketplace_are_one_finding(workspace):
    workspace.write(settings(enabledPlugins={"a@m": True, "b@m": True, "c@claude-plugins-official": True}))
    (finding,) = workspace.findings("--target", "claude", code="ignored-setting")
    assert len(finding["details"]) == 2


@pytest.mark.parametrize("agent", MANIFESTS)
@pytest.mark.parametrize("path", ["p/skills/flat.md", "p/skills/low/skill.md"])
def test_a_skill_in_the_wrong_shape_is_found(workspace, agent, path):
    workspace.write({**plugin(agent), path: skill("x"), "p/skills/notes.md": "Notes.\n"})
    assert workspace.warnings("--target", agent) == [("skipped-skill", path)]


@pytest.mark.parametrize(("agent", "is_lost"), [("claude", True), ("gemini", True), ("codex", False)])
def test_a_deeper_skill_is_lost_only_where_the_agent_does_not_look(workspace, agent, is_lost):
    workspace.write({**plugin(agent), "p/skills/group/x/SKILL.md": skill("x")})
    assert bool(workspace.warnings("--target", agent)) == is_lost


def test_a_plugins_skill_is_no_start_folder(workspace):
    workspace.write({**plugin("codex"), "p/skills/go/AGENTS.md": "A reference.\n"})
    assert workspace.json("--target", "codex")["startFolders"] == ["."]
