import pytest

RULE = {"id": "rule", "expect": "available", "contains": "Never drop a column"}
LEAN = {"id": "lean", "expect": "budget", "max_bytes": 100}
KEYS = {"targets": ["codex", "claude"], "strict": True}
BROKEN = {"api/CLAUDE.md": "@gone.md"}
NO_RULE = {"AGENTS.md": "Be kind."}


@pytest.fixture
def project(workspace):
    workspace.write({"AGENTS.md": "Never drop a column.", "CLAUDE.md": "@AGENTS.md"})
    return workspace.contract(RULE, LEAN, **KEYS).commit()


def loosened(project, *arguments):
    edits = project.json("diff", *arguments)["loosened"]
    return [(each["change"], each.get("id") or each["key"], each["wouldFail"]) for each in edits]


@pytest.mark.parametrize(
    ("assertions", "keys", "fault", "edit"),
    [
        ([LEAN], {}, NO_RULE, ("removed", "rule")),
        ([RULE | {"contains": "e"}, LEAN], {}, NO_RULE, ("changed", "rule")),
        ([RULE | {"subagent": "worker"}, LEAN], {}, NO_RULE, ("changed", "rule")),
        ([RULE | {"compacted": True}, LEAN], {}, NO_RULE, ("changed", "rule")),
        ([RULE, LEAN | {"max_bytes": 900}], {}, {"AGENTS.md": "Never drop a column." * 9}, ("raised", "lean")),
        ([RULE, LEAN], {"targets": ["codex"]}, {"CLAUDE.md": "Other."}, ("dropped", "targets")),
        ([RULE, LEAN], {"strict": False}, BROKEN, ("off", "strict")),
        ([RULE, LEAN], {"allow": [{"finding": "broken-import"}]}, BROKEN, ("added", "allow")),
        ([RULE, LEAN], {"ignore": ["api/**"]}, BROKEN, ("added", "ignore")),
        ([RULE, LEAN], {"touching": ["AGENTS.md"]}, NO_RULE, ("changed", "touching")),
    ],
)
def test_each_edit_is_listed_and_says_whether_it_hides_a_fault(project, assertions, keys, fault, edit):
    project.contract(*assertions, **KEYS | keys)
    assert loosened(project) == [(*edit, False)]
    assert loosened(project.write(fault)) == [(*edit, True)]
    assert loosened(project.commit(), "HEAD~1..HEAD") == [(*edit, True)]


def test_a_tighter_or_reordered_or_renamed_contract_is_not_listed(project):
    more = {"id": "more", "expect": "available", "source": "AGENTS.md"}
    project.contract(
        more, LEAN | {"max_bytes": 90}, RULE | {"compacted": False}, strict=True, targets=["claude", "gemini", "codex"]
    )
    (project.repo / ".context-tests.yml").rename(project.repo / ".context-tests.yaml")
    assert loosened(project) == []


def test_an_entry_is_not_blamed_for_a_fault_that_it_does_not_hide(project):
    allow = [{"finding": "broken-import", "path": "web/**"}]
    project.write(BROKEN).contract(RULE, LEAN, allow=allow, **KEYS)
    assert loosened(project) == [("added", "allow", False)]


def test_a_deleted_contract(project):
    (project.write(NO_RULE).repo / ".context-tests.yml").unlink()
    assert loosened(project) == [("deleted", "contract", True), ("removed", "rule", True), ("removed", "lean", False)]


def test_a_lower_contract_and_a_named_one(project):
    project.contract(RULE, folder="api", targets=["codex"]).commit().contract(folder="api", targets=["codex"])
    assert loosened(project) == [("removed", "rule", False)]
    assert loosened(project, "--contract", "api/.context-tests.yml") == [("removed", "rule", False)]
    assert loosened(project, "--contract", ".context-tests.yml") == []


def test_a_broken_contract_of_the_base_does_not_stop_its_repair(project):
    project.write({".context-tests.yml": "["}).commit().contract(RULE)
    diff = project.json("diff")
    assert diff["exitCode"] == 0
    assert "not compared" in diff["contractWarnings"][0]


def test_the_page_starts_with_the_contract(project):
    lines = project.write(NO_RULE).contract(LEAN, **KEYS).run("diff").stdout.splitlines()
    assert lines[2:4] == ["Contract", "  removed rule · .context-tests.yml · would now fail"]
    assert lines[-1].startswith("1 contract edit, 1 would fail")


@pytest.mark.parametrize(
    "more",
    [{"every": True}, {"whole": True}, {"once": True}, {"targets": ["codex", "claude"]}],
)
def test_asking_for_more_is_not_listed_and_taking_it_back_is(project, more):
    plain = {"id": "rule", "expect": "available", "source": "AGENTS.md", "targets": ["codex"]}
    project.contract(plain, **KEYS).commit().contract(plain | more, **KEYS)
    assert loosened(project) == []
    assert loosened(project.commit().contract(plain, **KEYS)) == [("changed", "rule", False)]


def test_a_list_that_gets_shorter_is_listed(project):
    project.contract(RULE | {"contains": ["drop", RULE["contains"]]}, LEAN, **KEYS)
    assert loosened(project) == []
    assert loosened(project.commit().contract(RULE, LEAN, **KEYS)) == [("changed", "rule", False)]
