"""Cursor. It builds its prompt on its own servers and cannot be recorded, so these rules rest on its manual."""

from ctxtest.agents.kit.adapter import Agent, PeopleOnlyMark
from ctxtest.graph import Basis

RULES = ".cursor/rules"
SUBAGENT_FOLDERS = (".cursor/agents", ".claude/agents", ".codex/agents")
_SKILL_FOLDERS = (".agents/skills", ".cursor/skills", ".claude/skills", ".codex/skills")

AGENT = Agent(
    id="cursor",
    title="Cursor",
    checked_version="2026.11.19",
    basis=Basis.DOCUMENTED,
    instruction_file="AGENTS.md",
    skill_folders=_SKILL_FOLDERS,
    context_names=(
        "AGENTS.md",
        "CLAUDE.md",
        "CLAUDE.local.md",
        ".claude/CLAUDE.md",
        ".cursorrules",
        RULES,
        ".claude/rules",
        *_SKILL_FOLDERS,
        *SUBAGENT_FOLDERS,
    ),
    own_folders=(".cursor",),
    own_names=(RULES, ".cursorrules", ".cursor/skills", ".cursor/agents"),
    rule_folder=RULES,
    rule_suffix=".mdc",
    people_only_mark=PeopleOnlyMark("disable-model-invocation", True, is_the_only_way=True),
)
