"""OpenCode. It has no folder trust and no imports. Reading a file adds instruction files, and never skills."""

from ctxtest.agents.kit.adapter import Agent, ListSetting

_CONFIGS = ("opencode.json", "opencode.jsonc")

AGENT = Agent(
    id="opencode",
    title="OpenCode",
    checked_version="1.19.5",
    instruction_file="AGENTS.md",
    skill_folders=(".agents/skills", ".opencode/skills", ".opencode/skill", ".claude/skills"),
    context_names=(
        "AGENTS.md",
        "CLAUDE.md",
        "CONTEXT.md",
        "opencode.json",
        "opencode.jsonc",
        ".opencode",
        ".agents/skills",
        ".claude/skills",
    ),
    reads_through_links=True,
    knows_subagents=True,
    subagent_with_less="explore",
    own_folders=(".opencode",),
    own_names=("opencode.json", "opencode.jsonc", ".opencode"),
    instructions_setting=ListSetting(_CONFIGS, ("instructions",)),
    skills_setting=ListSetting(_CONFIGS, ("skills", "paths")),
    privileged_settings=("mcp", "plugin", "permission", "default_agent", "skills.urls"),
)
