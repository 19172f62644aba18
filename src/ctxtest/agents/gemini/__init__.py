"""Google's Gemini CLI, started headless."""

from ctxtest.agents.kit.adapter import Agent, ListSetting

AGENT = Agent(
    id="gemini",
    title="Gemini CLI",
    checked_version="0.72.0",
    instruction_file="GEMINI.md",
    skill_folders=(".agents/skills", ".gemini/skills"),
    context_names=("GEMINI.md", ".gemini/settings.json", ".gemini/skills", ".agents/skills", ".gemini/agents"),
    plugin_names=("gemini-extension.json",),
    knows_subagents=True,
    subagent_with_less="codebase_investigator",
    own_folders=(".agents", ".gemini"),
    own_names=("GEMINI.md", ".gemini/settings.json", ".gemini/skills", ".gemini/agents"),
    import_line="@./{}",
    instructions_setting=ListSetting(
        (".gemini/settings.json",),
        ("context", "fileName"),
        takes_names=True,
        default=("GEMINI.md",),
        caveat="Gemini CLI applies it only when it starts in the root.",
    ),
    privileged_settings=(
        "hooks",
        "mcpServers",
        "mcp",
        "tools",
        "security",
        "general.defaultApprovalMode",
        "context.includeDirectories",
    ),
)
