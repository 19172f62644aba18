"""GitHub Copilot CLI. It loads every kind of instruction file that it finds, and more as it reads files."""

from ctxtest.agents.kit.adapter import Agent, ListSetting, PeopleOnlyMark, RuleScope

AGENT = Agent(
    id="copilot",
    title="Copilot CLI",
    checked_version="1.0.102",
    instruction_file="AGENTS.md",
    skill_folders=(".github/skills", ".agents/skills", ".claude/skills"),
    context_names=(
        ".github/copilot-instructions.md",
        "AGENTS.md",
        "CLAUDE.md",
        ".claude/CLAUDE.md",
        "GEMINI.md",
        ".github/instructions",
        ".claude/rules",
        ".github/skills",
        ".agents/skills",
        ".claude/skills",
        ".claude/commands",
        ".github/agents",
        ".claude/agents",
        ".github/copilot/settings.json",
    ),
    knows_subagents=True,
    subagent_with_less="explore",
    own_folders=(".copilot",),
    own_names=(".github/copilot-instructions.md", ".github/instructions", ".github/skills"),
    other_instruction_files=(".github/copilot-instructions.md",),
    import_line="@{}",
    rule_folder=".github/instructions",
    rule_suffix=".instructions.md",
    rule_scope=RuleScope("applyTo", is_list=False, is_like_gitignore=False),
    people_only_mark=PeopleOnlyMark("disable-model-invocation", True),
    skills_setting=ListSetting(
        (".github/copilot/settings.json",),
        ("skillDirectories",),
        caveat="Copilot CLI applies it only in a trusted folder.",
    ),
    privileged_settings=("hooks", "mcpServers", "enabledPlugins", "extraKnownMarketplaces"),
)
