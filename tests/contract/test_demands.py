"""`every`, `whole`, `once`, `matches`, lists, globs in `touching`, and what parity sees through."""

import pytest

from tests.support.workspace import skill

SCOPED = "---\npaths: ['db/**']\n---\nScoped rule.\n"


def error_of(workspace, line):
    workspace.write({".context-tests.yml": f"version: 1\nassertions:\n  - id: a\n    {line}\n"})
    result = workspace.run()
    assert result.code == 2
    return result.stderr


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("expect: unavailable; source: a; every: true", "every does not go with expect: unavailable"),
        ("expect: unavailable; contains: a; once: true", "once does not go with expect: unavailable"),
        ("expect: budget; max_bytes: 1; whole: true", "whole does not go with expect: budget"),
        ("expect: skill; name: a; every: true", "every does not go with expect: skill"),
        ("expect: available; contains: a; every: true", "every goes only with source"),
        ("expect: available; contains: a; matches: a", "needs exactly one of"),
        ("expect: unavailable; contains: []", "contains is an empty list"),
        ("expect: unavailable; name: [a, ' ']", "name is empty"),
        ("expect: unavailable; matches: see #12", "Write 'see #12'"),
        ("expect: unavailable; contains:;   - a;   - see #12", "Write 'see #12'"),
        ('expect: unavailable; matches: "\\bkey"', "use single quotes"),
        ("expect: available; matches: 'a|'", "matches even an empty text"),
        ("expect: available; matches: '(?=a)b'", "Lookaround"),
        ("expect: available; matches: 'a{999}{999}{9}'", "too large"),
        ("expect: available; matches: '(?<n>a)'; once: true", "cannot be counted"),
        ("expect: unavailable; contains: a; touching: db/*.sql", "matches no file"),
    ],
)
def test_what_means_nothing_is_refused(workspace, lines, message):
    assert message in error_of(workspace, lines.replace("; ", "\n    "))


def test_every_needs_each_file(workspace):
    workspace.write({".claude/rules/a.md": "A.", ".claude/rules/b.md": "B.", "db/1.sql": ""})
    every = {"expect": "available", "source": ".claude/rules/*", "every": True}
    assert workspace.status("claude", **every) == "PASS"
    workspace.write({".claude/rules/c.md": SCOPED})
    assert workspace.status("claude", **every) == "UNKNOWN"
    assert workspace.status("claude", **every, touching=[]) == "FAIL"
    assert workspace.status("claude", **every, touching=["db/*.sql"]) == "PASS"
    workspace.write({".claude/rules/d.txt": "D."})
    trace = workspace.trace("claude", **every)
    assert trace["status"] == "FAIL"
    assert "matches 4 files, and Claude Code does not get .claude/rules/d.txt." in trace["explanation"]
    assert workspace.status("claude", **every | {"every": False}) == "PASS"


def test_every_looks_through_links(workspace):
    links = {".claude/rules": "../shared", "shared/loop": "."}
    workspace.write({"shared/a.md": "A."}, links)
    every = {"expect": "available", "source": ".claude/rules/**", "every": True}
    assert workspace.status("claude", **every) == "PASS"
    workspace.write({"shared/deep/b.txt": "B."})
    assert workspace.status("claude", **every) == "FAIL"


def test_every_does_not_hold_for_no_file(workspace):
    assert workspace.status("claude", expect="available", source="docs/*", every=True) == "FAIL"


@pytest.mark.parametrize("subject", [{"source": "AGENTS.md"}, {"contains": "Head."}, {"matches": "H.ad"}])
def test_whole_fails_on_a_cut_but_not_on_a_stripped_comment(workspace, subject):
    workspace.write({"AGENTS.md": "Head.\n\n<!-- note -->\n\n" + "filler\n" * 5000})
    assert workspace.status("claude", expect="available", whole=True, **subject) == "PASS"
    trace = workspace.trace("codex", expect="available", whole=True, **subject)
    assert trace["status"] == "FAIL"
    assert "bytes are cut" in trace["explanation"]


def test_whole_covers_a_skills_description(workspace):
    workspace.write({".claude/skills/a/SKILL.md": skill("a"), ".claude/skills/b/SKILL.md": skill("b", "word " * 400)})
    assert workspace.status("claude", expect="skill", name="a", whole=True) == "PASS"
    assert workspace.status("claude", expect="skill", name="b", whole=True) == "FAIL"
    workspace.write({".claude/settings.json": '{"skillOverrides": {"a": "name-only"}}'})
    assert workspace.status("claude", expect="skill", name="a") == "PASS"
    assert workspace.status("claude", expect="skill", name="a", whole=True) == "FAIL"


@pytest.mark.parametrize("subject", [{"source": "AGENTS.md"}, {"contains": "Use tabs."}, {"matches": r"Use \w+"}])
def test_once_fails_for_a_file_that_is_read_and_imported(workspace, subject):
    workspace.write({"AGENTS.md": "Use tabs.\n", "CLAUDE.md": "@AGENTS.md\n"})
    assert workspace.status("claude", expect="available", once=True, **subject) == "PASS"
    assert workspace.status("copilot", expect="available", once=True, **subject) == "FAIL"


@pytest.mark.parametrize("subject", [{"contains": "Use tabs."}, {"matches": r"^Use \w+"}])
def test_once_counts_within_a_file_and_what_a_read_adds(workspace, subject):
    once = {"expect": "available", "once": True, **subject}
    workspace.write({"CLAUDE.md": "Use tabs.\n", "api/CLAUDE.md": "Use tabs.\nMore.", "api/a.py": ""})
    assert workspace.status("claude", **once) == "UNKNOWN"
    assert workspace.status("claude", **once, touching=[]) == "PASS"
    assert workspace.status("claude", **once, touching=["api/a.py"]) == "FAIL"
    workspace.write({"CLAUDE.md": "Use tabs.\nUse tabs.\n"})
    assert workspace.status("claude", **once, touching=[]) == "FAIL"


def test_once_counts_skills_of_one_name(workspace):
    workspace.write({".agents/skills/a/SKILL.md": skill("a")})
    assert workspace.status("codex", expect="skill", name="a", once=True) == "PASS"
    workspace.write({".agents/skills/b/SKILL.md": skill("a")})
    assert workspace.status("codex", expect="skill", name="a", once=True) == "FAIL"


@pytest.mark.parametrize(
    ("regex", "line"),
    [
        ("short sentences", 2),
        (r"^KEY=\w+$", 4),
        ("^Intro", 1),
        ("(?i)CAFÉ", 5),
        (r"short\n\s+sent", 2),
        ("Short", None),
    ],
)
def test_matches_sees_both_the_words_and_the_lines(workspace, regex, line):
    workspace.write({"AGENTS.md": "Intro\r\nWrite short\r\n  sentences\r\nKEY=abc\r\ncafe\u0301"})
    trace = workspace.trace("codex", expect="unavailable", matches=regex)
    assert trace["status"] == ("FAIL" if line else "PASS")
    assert [each["line"] for each in trace["evidence"]] == ([line] if line else [])


def test_matches_does_not_backtrack_and_explains_absence(workspace):
    workspace.write({"AGENTS.md": "a" * 30_000 + "!", "docs/x.md": "One\nNode 20"})
    assert workspace.status("codex", expect="available", matches="(a+)+$") == "FAIL"
    assert "docs/x.md:2" in workspace.trace("codex", expect="available", matches=r"Node \d+")["explanation"]


def test_a_regex_guard_is_unknown_for_a_garbled_file_and_a_skills_body(workspace):
    workspace.write({".agents/skills/a/SKILL.md": skill("a", body="token-12")})
    assert workspace.status("codex", expect="unavailable", matches=r"token-\d+") == "UNKNOWN"
    (workspace.repo / "AGENTS.md").write_bytes("secret-12".encode("utf-16"))
    assert workspace.status("codex", expect="unavailable", matches=r"secret-\d+") == "UNKNOWN"


@pytest.mark.parametrize(
    ("expect", "texts", "status"),
    [
        ("available", ["One", "Two"], "PASS"),
        ("available", ["One", "Later"], "UNKNOWN"),
        ("available", ["Later", "One", "None"], "FAIL"),
        ("unavailable", ["None", "Nil"], "PASS"),
        ("unavailable", ["None", "Later"], "UNKNOWN"),
        ("unavailable", ["None", "Later", "Two"], "FAIL"),
    ],
)
def test_a_list_holds_for_each(workspace, expect, texts, status):
    workspace.write({"CLAUDE.md": "One Two", "api/CLAUDE.md": "Later"})
    trace = workspace.trace("claude", expect=expect, contains=texts)
    assert (trace["status"], trace["expected"]["contains"]) == (status, texts)
    assert status == "PASS" or f'For "{texts[-1]}"' in trace["explanation"]


def test_a_single_text_is_reported_as_text(workspace):
    assert workspace.trace("claude", expect="available", contains="One")["expected"]["contains"] == "One"


def test_each_name_of_a_guard_is_checked_for_a_typo(workspace):
    workspace.write({".claude/skills/deploy-prod/SKILL.md": skill("deploy-prod")})
    guard = {"expect": "unavailable", "name": ["other", "deploy-prd"]}
    for confirmed, status in (("other", "UNKNOWN"), ("deploy-prd", "PASS")):
        allow = [{"finding": "unmatched-pattern", "path": confirmed}]
        assert workspace.status("claude", top={"allow": allow}, **guard) == status
    assert not workspace.findings(code="unmatched-pattern")


@pytest.mark.parametrize("glob", ["api/**", "api/*/*.py", "**/*.py", "{api,web}/[id]/*.{py,ts}", "api/[id]/?.py"])
def test_a_glob_in_touching_is_expanded(workspace, glob):
    workspace.write({"api/CLAUDE.md": "Secret", "api/[id]/a.py": "", ".gitignore": "api/\n"})
    assert workspace.status("claude", expect="unavailable", contains="Secret", touching=[glob]) == "FAIL"
    assert workspace.status("claude", "--touching", glob, expect="unavailable", contains="Secret") == "FAIL"


def test_a_name_with_brackets_may_be_a_missing_file(workspace):
    trace = workspace.trace("claude", expect="unavailable", contains="Secret", touching=["app/[id]/new.tsx"])
    assert "counts as a failed read" in trace["explanation"]


def parity(workspace, of, *targets):
    workspace.contract({"expect": "parity", "of": of}, targets=targets or ["codex", "claude"])
    return workspace.json()


@pytest.mark.parametrize(
    ("agents", "claude", "status"),
    [
        ("A\n\n<!-- note -->\n\nB", "A\n\n<!-- note -->\n\nB", "PASS"),
        ("<!-- one\nmore -->\nA", "<!-- two -->\nA", "PASS"),
        ("<!-- note --> A", "<!-- note --> A", "PASS"),
        ("```\n<!-- one -->\n```", "```\n<!-- two -->\n```", "FAIL"),
        ("<!-- note -->\nA", "<!-- note -->\nB", "FAIL"),
    ],
)
def test_parity_ignores_the_comments_that_one_agent_strips(workspace, agents, claude, status):
    report = parity(workspace.write({"AGENTS.md": agents, "CLAUDE.md": claude}), "instructions")
    assert [trace["status"] for trace in report["traces"]] == [status, status]
    assert bool(report["differences"]) == (status == "FAIL")


def test_parity_counts_comments_that_both_agents_send(workspace):
    workspace.write({"AGENTS.md": "<!-- one -->\nA", "GEMINI.md": "A"})
    assert parity(workspace, "instructions", "codex", "gemini")["traces"][0]["status"] == "FAIL"


def test_parity_sees_through_a_plugins_prefix(workspace):
    files = {"p/.codex-plugin/plugin.json": '{"name": "p"}', "p/skills/a/SKILL.md": skill("a")}
    workspace.write(files, {".agents/skills": "../p/skills", ".claude/skills": "../p/skills"})
    assert workspace.status("codex", expect="skill", name="p:a") == "PASS"
    report = parity(workspace, "skills")
    assert ({trace["status"] for trace in report["traces"]}, report["differences"]) == ({"PASS"}, [])


def test_parity_takes_no_subfolder_for_a_plugin_and_says_once_who_lacks_what(workspace):
    workspace.write({".claude/commands/web/a.md": "Do.", ".agents/skills/a/SKILL.md": skill("a")})
    report = parity(workspace, "skills", "codex", "claude", "gemini")
    assert [trace["status"] for trace in report["traces"]] == ["FAIL"] * 3
    assert workspace.run().stdout.count("codex and gemini lack web:a.") == 1
