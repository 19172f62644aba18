"""Relative Markdown links that lead nowhere."""

import pytest

from ctxtest.formats import markdown
from tests.support.workspace import skill


def dead_links(workspace, *arguments):
    return [(finding["path"], finding["line"]) for finding in workspace.findings(*arguments, code="dead-link")]


@pytest.mark.parametrize(
    "text",
    [
        "[a](gone.md)",
        "[a](./docs/gone.md#part)",
        "[a](gone/)",
        '[a](gone.md "Title")',
        "[a](<gone file.md>)",
        "[a](gone%20file.md)",
        "[a](gone\\_file.md)",
        "[a](app/(shop)/[id]/page.tsx)",
        "[`a`](gone.py:12)",
        "| [a](gone.md) | b |",
        "[a][b]\n\n[b]: gone.md",
    ],
)
def test_a_link_that_leads_nowhere(workspace, text):
    assert dead_links(workspace.write({"AGENTS.md": f"# Title\n\n{text}\n"})) == [("AGENTS.md", 3)]


@pytest.mark.parametrize(
    "text",
    [
        "[a](near.md) [b](docs/a%20b.md#part) [c](../docs/) [d](near.md:3) [e](near) [f](./near) [g](near.md?raw=1)",
        "See gone.md and `[a](gone.md)`.",
        "```\n[a](gone.md)\n```",
        "    [a](gone.md)",
        "<!-- [a](gone.md) -->",
        "\\[a](gone.md)",
        "![a](gone.png)",
        "---\ndescription: '[a](gone.md)'\n\nmore: a\n---\nText.",
        "[unused]: gone.md",
        "[a](https://example.com/a.md) [b](mailto:a@example.com) [c](#part) [d](/gone.md) [e](example.com/a) [f]()",
        "[a](url) [b](path/to/a.md) [c]({name}.md) [d]($DIR/a.md) [e](docs/<name>.md) [f](docs/...) [g](docs/*.md)",
        "[a](wiki/deploys)",
        "[a](../../issues) [b](../../sibling/README.md)",
    ],
)
def test_what_is_no_dead_link(workspace, text):
    assert dead_links(workspace.write({"api/AGENTS.md": text, "api/near.md": "", "docs/a b.md": ""})) == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("GEMINI.md", "\n\n\n\n[a](gone.md)"),
        (".claude/rules/r.md", "---\npaths: '*.py'\n---\nFirst line,\nand [a](gone.md)."),
        (".agents/skills/s/SKILL.md", skill("s", body="[a](references/gone.md)")),
        (".claude/commands/c.md", skill("c", body="[a](gone.md)")),
        (".github/instructions/r.instructions.md", "---\napplyTo: '*.py'\n---\n\n[a](gone.md)"),
    ],
)
def test_each_kind_of_file_is_checked(workspace, path, text):
    assert dead_links(workspace.write({path: text}), "--target", "all") == [(path, 5)]


def test_the_links_of_one_file_are_one_finding(workspace):
    workspace.write({"AGENTS.md": "[a](a.md)\n[b](b.md)\n[a](a.md#again)"}, {"CLAUDE.md": "AGENTS.md"})
    (finding,) = workspace.findings(code="dead-link")
    assert [(detail["path"], detail["line"]) for detail in finding["details"]] == [("AGENTS.md", 1), ("AGENTS.md", 2)]


@pytest.mark.parametrize("arguments", [(), ("--isolated",)])
def test_what_git_leaves_out_is_no_dead_link(workspace, arguments):
    text = "[a](dist/a.md) [b](./dist) [c](vendor/lib/a.md) [d](far/a.md) [e](far/)\n[f](far/gone.md)"
    workspace.write({"AGENTS.md": text, ".gitignore": "dist/", "far/a.md": "A."}).track()
    workspace.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/lib")
    workspace.git("commit", "-qm", "change")
    workspace.git("sparse-checkout", "set", "near")
    assert not (workspace.repo / "far").exists()
    assert dead_links(workspace, *arguments) == [("AGENTS.md", 2)]


def test_a_deleted_file_is_missing_though_git_still_tracks_it(workspace):
    workspace.write({"AGENTS.md": "[a](a.md)", "a.md": "A."}).commit()
    (workspace.repo / "a.md").unlink()
    assert dead_links(workspace) == [("AGENTS.md", 1)]


def test_the_parser_is_not_needed_while_no_target_is_missing(workspace, monkeypatch):
    monkeypatch.delattr(markdown, "_parser")
    workspace.write({"AGENTS.md": "[a](a.md) [b](https://example.com) [c](out/a.md)", "a.md": "", ".gitignore": "out"})
    assert dead_links(workspace) == []


def test_only_the_start_of_a_huge_file_is_checked(workspace):
    workspace.write({"AGENTS.md": f"[a](a.md)\n\n{'x' * markdown.MAX_CHARACTERS}\n\n[b](b.md)"})
    assert dead_links(workspace, "--target", "codex") == [("AGENTS.md", 1)]
