import pytest

from ctxtest.agents.codex.adapter import near_miss, why_unread


@pytest.mark.parametrize(
    ("path", "meant"),
    [
        ("agents.md", "AGENTS.md"),
        (".codex/AGENTS.md", "AGENTS.md"),
        (".agents/skills/a/skill.md", ".agents/skills/a/SKILL.md"),
        (".agents/a/SKILL.md", ".agents/skills/a/SKILL.md"),
        ("AGENTS.local.md", "AGENTS.override.md"),
        ("docs/agents.md", None),
        ("sub/AGENTS.md", None),
        (".agents/skills/a/SKILL.md", None),
    ],
)
def test_near_misses(start, path, meant):
    reason = near_miss(start({f"repo/{path}": "Text\n"}).project, f"/case/repo/{path}")
    assert (reason and reason.fix) == (meant and f"Rename it to {meant}.")


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("sub/AGENTS.md", "Start Codex in sub"),
        ("CLAUDE.md", "make AGENTS.md a link"),
        (".claude/skills/a/SKILL.md", "Link .agents/skills/a to .claude/skills/a"),
        (".agents/skills/.a/SKILL.md", "Rename"),
    ],
)
def test_why_a_file_is_unread(start, path, advice):
    assert advice in why_unread(start({f"repo/{path}": "Text\n"}), f"/case/repo/{path}").fix
