"""What `check` and `why` say about fixes."""

import subprocess
import sys

from tests.support.workspace import skill


def advice(report):
    return [finding["fix"] for finding in report["findings"] if finding["severity"] == "warning"]


def test_check_counts_the_warnings_with_a_candidate_and_gives_its_title(workspace):
    workspace.write({"CLAUDE.md": "Be brief.\n\n@gone.md\n", ".claude/settings.json": '{"model": "x",}'})
    report = workspace.json("check", "--target=claude")
    assert (report["summary"]["warnings"], report["summary"]["fixable"]) == (2, 1)
    assert "Remove each trailing comma from .claude/settings.json." in advice(report)


def test_no_link_is_advised_that_shares_a_skill_for_people_only(workspace):
    manual = skill("deploy", more="disable-model-invocation: true\n")
    workspace.write({".claude/skills/a/SKILL.md": skill("a"), ".claude/skills/deploy/SKILL.md": manual})
    assert advice(workspace.json("check", "--target=codex")) == ["Link .agents/skills/a to .claude/skills/a."]


def test_the_candidates_import_no_parser_for_their_edits():
    code = "import sys, ctxtest.analysis.fixable; sys.exit(bool({'tomlkit', 'tree_sitter'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_why_without_a_contract_advises_on_the_files(workspace):
    workspace.write({".claude/rules/sql.md": "---\npaths: ['*.sql']\n---\nNever drop a column.\n", "a.sql": ""})
    (target,) = workspace.json("why", "Never drop a column", "--target=claude")["targets"]
    assert target["fix"] == "To have the rule from the start, remove its `paths`."
