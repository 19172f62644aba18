"""What `eval` stores for the HTML report, from a real run to the page."""

import re
from html import unescape

import pytest

from tests.runs.evaluation.project import STAND_IN
from tests.support.workspace import skill

pytestmark = pytest.mark.slow


def page_of(project, *options):
    result = project.workspace.run("report", project.name(project.folder), "--format", "html", *options)
    assert result.code == 0, result.stderr
    return unescape(" ".join(re.sub("<[^>]*>", " ", result.stdout.partition("<body>")[2]).split()))


def test_each_variant_shows_what_differs_from_the_baseline(project):
    rule = "---\npaths: ['*.py']\n---\nUse types.\n"
    before = {".claude/skills/a/SKILL.md": skill("a", "Old."), ".claude/rules/py.md": rule, "api/CLAUDE.md": "One.\n"}
    project.workspace.write(before).commit()
    many = {f"part{number}/CLAUDE.md": "More.\n" for number in range(25)}
    project.workspace.write(
        {".claude/skills/a/SKILL.md": skill("a", "New."), ".claude/skills/a/run.sh": "ls\n", **many}
    )
    variants = {"old": {"from": "HEAD"}, "new": {"remove": [".claude/rules/py.md", "app.py"]}}
    project.spec("solve", variants=variants).eval()
    page = page_of(project)
    assert "changed .claude/skills/a/SKILL.md skill, listed" in page
    assert "added .claude/skills/a/run.sh file of a skill · 3 bytes" in page
    assert "removed .claude/rules/py.md rule, loaded later or on a condition" in page
    assert "removed app.py not loaded by itself" in page
    assert all(f"added {path} instruction, loaded later" in page for path in many)
    assert "changed CLAUDE.md" not in page and "changed api/CLAUDE.md" not in page
    assert re.search(
        r"repo · \d{4}-\d\d-\d\d \d\d:\d\d UTC · code from (\w{12}).*the context of HEAD · commit \1", page
    )
    assert "added .claude/rules/py.md" in page_of(project, "--baseline", "new")


def test_a_failed_check_says_what_it_looked_for_and_quotes_the_event(project):
    checks = [
        {"id": "quiet", "expect": "unused", "says": "is over"},
        {"id": "docs", "expect": "used", "write": "docs/**"},
        {"id": "small", "expect": "patch", "unchanged": "done"},
    ]
    project.spec({"prompt": "solve", "checks": checks}).eval()
    page = page_of(project)
    assert "Looked for no event with {says: is over} stdout.log, line 4 · message Turn 1 is over." in page
    assert "Looked for at least 1 event with {write: docs/**} Nearest: stdout.log, line 2 · Write · write done" in page
    assert "Looked for a patch with {unchanged: done}" in page
    assert "missing from the run folder" not in page


def test_a_quote_holds_no_secret(project):
    agent = {"command": [*STAND_IN, "--api-key", "hunter-two-first"]}
    project.spec({"prompt": "leak", "checks": [{"expect": "unused", "says": "api-key"}]}, agent=agent).eval()
    assert project.row().checks[0].events[0].text.startswith("--api-key ***")
    assert "hunter" not in (project.folder / "results.jsonl").read_text()


def test_what_is_sent_at_the_start_is_listed_first(project):
    project.workspace.write({".claude/skills/a/SKILL.md": skill("a"), "AGENTS.md": "Be done.\n"})
    (project.workspace.repo / "CLAUDE.md").unlink()
    (project.workspace.repo / "CLAUDE.md").symlink_to("AGENTS.md")
    project.workspace.commit()
    project.spec("solve", agents={"claude": {"command": STAND_IN}}, variants=None).eval()
    assert re.findall(r"added (\S+) ([a-z, ]+) ·", page_of(project)) == [
        ("CLAUDE.md", "instruction, sent at the start"),
        (".claude/skills/a/SKILL.md", "skill, listed"),
        ("AGENTS.md", "loaded through a link"),
    ]
