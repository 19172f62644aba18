"""`extends`, `if_exists`, `waive`, and `until` on `allow`."""

import json
from xml.etree import ElementTree

import pytest

from tests.conftest import CHECKOUT
from tests.support.docs import code_block

RULE = {"id": "rule", "expect": "available", "contains": "Never drop a column"}
KIND = {"id": "kind", "expect": "available", "contains": "Be kind"}
API = RULE | {"id": "api", "if_exists": "api/**", "cwd": "api"}
WAIVER = {"id": "rule", "reason": "No database yet"}
OUTSIDE = "../policy/base.yml"


def policy(*assertions, **keys):
    return json.dumps({"version": 1, **keys, "assertions": assertions}, indent=1)


def on(project, day):
    project.host = project.host._replace(machine=project.host.machine._replace(today=day))
    return project


@pytest.fixture
def project(workspace):
    files = {"AGENTS.md": "Be kind.", "CLAUDE.md": "@AGENTS.md", OUTSIDE: policy(RULE, targets="codex")}
    return on(workspace, "2030-01-15").write(files)


def results(project, *arguments):
    return [(trace["assertionId"], trace["status"]) for trace in project.json(*arguments)["traces"]]


def loosened(project, *arguments):
    edits = project.json("diff", *arguments)["loosened"]
    return [(each["change"], each.get("id") or each["key"], each["wouldFail"]) for each in edits]


@pytest.mark.parametrize("options", [(), ("--isolated",)])
@pytest.mark.parametrize("path", [OUTSIDE, "tracked.yml", "node_modules/policy/base.yml"])
def test_each_result_says_where_its_assertion_is_written(project, path, options):
    project.write({path: policy(RULE, targets="codex"), ".gitignore": "node_modules"})
    project.contract(KIND, extends=path).track()
    inherited, own = project.json(*options)["traces"]
    assert (inherited["status"], inherited["line"], inherited["inheritedBy"]) == ("FAIL", 5, ".context-tests.yml")
    assert inherited["contractPath"].endswith(path.removeprefix(".."))
    assert (own["status"], own["contractPath"], "inheritedBy" in own) == ("PASS", ".context-tests.yml", False)
    assert f"{path.removeprefix('..')}:5" in project.run(*options).stdout


def test_the_nearer_settings_win_and_lists_add_up(project):
    far = policy(KIND, strict=True, targets="codex", task="far", allow=[{"finding": "broken-import"}], ignore="none/**")
    project.write({OUTSIDE: far, "../policy/near.yml": policy(extends="base.yml", task="near", targets="gemini")})
    project.write({"CLAUDE.md": "@AGENTS.md @gone.md", "old/CLAUDE.md": "@lost.md"})
    report = project.contract(extends=["../policy/near.yml", OUTSIDE], targets="claude", ignore="old/**").json()
    assert (report["task"], report["strict"], [each["target"] for each in report["traces"]]) == (
        "near",
        True,
        ["claude"],
    )
    assert (report["summary"]["allowed"], report["findings"]) == (1, [])
    assert not project.contract(extends=OUTSIDE, strict=False).json()["strict"]


def test_a_lower_contract_names_the_file_from_its_folder_or_from_the_root(project):
    project.write({"base.yml": policy(KIND, targets="codex")})
    project.contract(folder="a", extends="../base.yml").contract(folder="b", extends="base.yml")
    assert [trace["cwd"] for trace in project.json()["traces"]] == ["a", "b"]


@pytest.mark.parametrize(
    ("files", "keys", "error"),
    [
        ({}, {"extends": "gone.yml"}, ".context-tests.yml:3: extends 'gone.yml' names no file"),
        ({}, {"extends": "https://example.invalid/a.yml"}, "fetches nothing"),
        ({"a.yml": policy(extends=".context-tests.yml")}, {"extends": "a.yml"}, "a.yml -> .context-tests.yml"),
        ({"a.yml": policy(KIND)}, {"extends": "a.yml"}, "the id 'kind' is already used in a.yml:4"),
        ({"a.yml": "version: 1\nstrikt: true"}, {"extends": "a.yml"}, "a.yml:2: unknown key"),
        ({"a.yml": policy(RULE | {"cwd": "gone"})}, {"extends": "a.yml"}, "a.yml:8: cwd 'gone' matches no folder"),
        ({f"{n}.yml": policy(extends=f"{n + 1}.yml") for n in range(102)}, {"extends": "0.yml"}, "more than 100"),
        ({"a.yml": "version: 1\nwaive:\n- id: a\n  reason: see #12"}, {"extends": "a.yml"}, "Write 'see #12'"),
        ({}, {"waive": [{"id": "rule"}]}, "lacks the key reason"),
        ({}, {"waive": [WAIVER | {"reason": " "}]}, "reason is empty"),
        ({}, {"waive": [WAIVER | {"until": "01/02/2030"}]}, "as YYYY-MM-DD"),
        ({}, {"allow": [{"finding": "dead-link", "until": "2030-02-30"}]}, "as YYYY-MM-DD"),
    ],
)
def test_errors(project, files, keys, error):
    result = project.write(files).contract(KIND, **keys).run()
    assert (result.code, error in result.stderr) == (2, True), result.stderr


def test_if_exists_is_tested_before_cwd(project):
    report = project.contract(API, targets="codex").json()
    assert (report["traces"], report["summary"]["leftOut"], report["leftOut"][0]["ifExists"]) == ([], 1, "api/**")
    assert results(project.write({"api/main.py": ""})) == [("api", "FAIL")]


def test_if_exists_looks_through_a_link(project):
    project.write({"skills/a/SKILL.md": ""}, links={".claude/skills": "../skills"})
    project.contract(RULE | {"if_exists": ".claude/skills/*/SKILL.md"}, targets="codex")
    assert results(project) == [("rule", "FAIL")]


@pytest.mark.parametrize(
    "until", ["2030-01-15", "2030/1/15", "15 Jan 2030", "15.01.2030", "January 15, 2030", "2030-01-15T08:00Z"]
)
def test_a_waiver_counts_through_its_last_day(project, until):
    report = project.contract(extends=OUTSIDE, waive=[WAIVER | {"until": until}]).track().json("--isolated")
    assert (report["exitCode"], report["summary"]["waived"], report["waivers"][0]["until"]) == (0, 1, "2030-01-15")
    report = on(project, "2030-01-16").json("--isolated")
    assert (report["exitCode"], report["summary"]["waived"], report["waivers"][0]["state"]) == (1, 0, "expired")


def test_an_allow_entry_counts_through_its_last_day(project):
    project.write({"CLAUDE.md": "@AGENTS.md @gone.md"})
    project.contract(strict=True, allow=[{"finding": "broken-import", "reason": "Soon", "until": "2030-01-15"}])
    assert project.run().code == 0
    result = on(project, "2030-01-16").run()
    assert (result.code, "expired after 2030-01-15" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    "arguments",
    [
        *(("--format", name) for name in ("terminal", "markdown", "json", "junit", "sarif", "github")),
        ("--all",),
        ("diff",),
    ],
)
def test_every_report_tells_what_was_set_aside(project, arguments):
    result = project.contract(API | {"id": "only-with-api"}, extends=OUTSIDE, waive=[WAIVER]).commit().run(*arguments)
    assert (result.code, "No database yet" in result.stdout, "only-with-api" in result.stdout) == (0, True, True)


def test_quiet_and_junit_count_what_was_set_aside(project):
    project.contract(API, extends=OUTSIDE, waive=[WAIVER])
    assert "0 unknown, 1 waived, 1 left out" in project.run("--quiet").stdout
    assert ElementTree.fromstring(project.run("--format", "junit").stdout).get("skipped") == "2"


def test_the_repositorys_own_waiver_applies_to_a_named_policy(project):
    project.write({".context-tests.yml": json.dumps({"version": 1, "waive": [WAIVER]})})
    report = project.json("--contract", OUTSIDE)
    assert (report["exitCode"], report["summary"]["waived"]) == (0, 1)
    assert report["waivers"][0]["contractPath"] == ".context-tests.yml"
    alone = project.json("--strict")
    assert (alone["exitCode"], alone["summary"]["waived"], alone["waivers"][0]["state"]) == (0, 0, "unused")


def test_a_run_over_several_repositories_lists_the_waivers(project):
    project.write({"../other/AGENTS.md": "Never drop a column."}).contract(waive=[WAIVER])
    result = project.run(".", "../other", "--contract", OUTSIDE)
    assert (result.code, "Reason: No database yet" in result.stdout) == (0, True)


def test_an_own_waiver_applies_where_the_extended_package_is_not_installed(project):
    report = project.contract(extends="node_modules/policy/base.yml", waive=[WAIVER]).json("--contract", OUTSIDE)
    assert (report["summary"]["waived"], "names no file" in report["contractWarnings"][0]) == (1, True)


def test_a_broken_own_contract_waives_nothing(project):
    report = project.contract(waive=[{"id": "rule"}]).json("--contract", OUTSIDE)
    assert (report["exitCode"], "lacks the key reason" in report["contractWarnings"][0]) == (1, True)


def test_diff_lists_a_new_or_longer_waiver(project):
    project.contract(extends=OUTSIDE).commit()
    project.contract(extends=OUTSIDE, waive=[WAIVER | {"until": "2030-02-01"}])
    assert loosened(project) == [("waived", "rule", True)]
    project.commit().contract(extends=OUTSIDE, waive=[WAIVER | {"until": "2030-01-20"}])
    assert loosened(project) == []
    assert loosened(project.contract(extends=OUTSIDE, waive=[WAIVER])) == [("waived", "rule", False)]


def test_diff_lists_an_own_waiver_of_a_named_policy(project):
    project.commit().contract(waive=[WAIVER])
    assert loosened(project, "--contract", OUTSIDE) == [("waived", "rule", True)]
    assert loosened(project.commit(), "HEAD~1..HEAD", "--contract", OUTSIDE) == [("waived", "rule", True)]


def test_diff_lists_a_longer_allow_entry(project):
    project.contract(allow=[{"finding": "dead-link", "until": "2030-02-01"}]).commit()
    assert loosened(project.contract(allow=[{"finding": "dead-link"}])) == [("added", "allow", False)]


def test_diff_lists_a_dropped_or_changed_extends(project):
    project.write({"other.yml": policy()}).contract(extends=OUTSIDE).commit()
    assert loosened(project.contract()) == [("dropped", "extends", True), ("removed", "rule", True)]
    assert loosened(project.contract(extends="other.yml"))[0] == ("changed", "extends", True)


def test_diff_lists_an_edit_of_the_extended_file(project):
    project.write({"base.yml": policy(RULE, strict=True)}).contract(extends="base.yml").commit()
    project.write({"base.yml": policy()})
    assert loosened(project) == [("removed", "rule", True), ("off", "strict", False)]
    assert {each["contractPath"] for each in project.json("diff")["loosened"]} == {"base.yml"}


def test_diff_lists_what_a_newer_submodule_loosens(project):
    project.write({"org/base.yml": policy(RULE)}).contract(extends="org/base.yml")
    for arguments in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "first")):
        project.git(*arguments, folder="org")
    project.commit().write({"org/base.yml": policy()}).git("commit", "-qam", "second", folder="org")
    assert loosened(project) == [("removed", "rule", True)]
    assert loosened(project.commit(), "HEAD~1..HEAD") == [("removed", "rule", True)]


def test_diff_follows_if_exists(project):
    project.contract(RULE, targets="codex").commit().contract(RULE | {"if_exists": "db/**"}, targets="codex")
    assert loosened(project) == [("changed", "rule", True)]
    assert project.commit().write({"db/1.sql": ""}).run("diff").code == 1
    project.commit().git("rm", "-rq", "db")
    assert loosened(project) == [("removed", "rule", False)]


def test_the_manuals_policy(project):
    example = {"../policy/policy.yml": (CHECKOUT / "docs/examples/policy.yml").read_text()}
    summary = project.write(example).json("--contract", "../policy/policy.yml", "--strict")["summary"]
    assert (summary["pass"], summary["fail"], summary["unknown"], summary["leftOut"]) == (6, 0, 0, 1)
    key = f"-----BEGIN RSA PRIVATE KEY-----\n{'A' * 64}\n"
    project.write({"CLAUDE.md": key, "AGENTS.md": "Long. " * 6_000, "api/CLAUDE.md": "Long. " * 12_000})
    failed = {name for name, status in results(project, "--contract", "../policy/policy.yml") if status == "FAIL"}
    assert failed == {"agents-md-arrives", "lean", "no-private-keys"}
    project.write({".context-tests.yml": code_block("docs/organisation.md", "waive:")})
    assert project.json()["summary"]["waived"] == 1
