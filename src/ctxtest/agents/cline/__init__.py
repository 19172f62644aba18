"""Cline's command line. It has no folder trust, imports or scoped rules, and reading a file adds nothing."""

from ctxtest.agents.kit.adapter import Agent

AGENT = Agent(
    id="cline",
    title="Cline",
    checked_version="3.0.76",
    instruction_file="AGENTS.md",
    skill_folders=(".agents/skills", ".claude/skills", ".cline/skills", ".clinerules/skills"),
    context_names=("AGENTS.md", ".clinerules", ".cline", ".agents/skills", ".claude/skills"),
    own_folders=(".cline", ".clinerules"),
    own_names=(".cline", ".clinerules"),
    reads_parent_folders=False,
)
