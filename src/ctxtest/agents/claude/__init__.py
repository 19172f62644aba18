"""Claude Code: instruction files first, then what `extensions` finds (skills, subagents, styles and hooks)."""

from ctxtest.agents.kit.adapter import Agent, PeopleOnlyMark, RuleScope


def _without_comments(text: str) -> str:
    from ctxtest.agents.claude.markdown import strip_comments

    return strip_comments(text, 1)[0].text


AGENT = Agent(
    id="claude",
    title="Claude Code",
    checked_version="2.1.358",
    instruction_file="CLAUDE.md",
    skill_folders=(".claude/skills",),
    context_names=(
        "CLAUDE.md",
        "CLAUDE.local.md",
        "AGENTS.md",
        ".claude/CLAUDE.md",
        ".claude/AGENTS.md",
        ".claude/rules",
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".claude/skills",
        ".claude/commands",
        ".claude/agents",
        ".claude/output-styles",
        ".claude/workflows",
        ".mcp.json",
    ),
    plugin_names=(".claude-plugin/plugin.json", ".claude-plugin/marketplace.json"),
    without_comments=_without_comments,
    own_folders=(".claude",),
    own_names=("CLAUDE.md", ".claude"),
    other_instruction_files=(".claude/CLAUDE.md",),
    import_line="@{}",
    rule_folder=".claude/rules",
    rule_scope=RuleScope("paths", is_list=True, is_like_gitignore=True),
    people_only_mark=PeopleOnlyMark("disable-model-invocation", True),
    knows_subagents=True,
    knows_compaction=True,
    subagent_with_less="Explore",
    privileged_settings=(
        "hooks",
        "mcpServers",
        "enableAllProjectMcpServers",
        "enabledMcpjsonServers",
        "enabledPlugins",
        "extraKnownMarketplaces",
        "permissions.allow",
        "permissions.defaultMode",
        "permissions.additionalDirectories",
        "sandbox",
        "env",
        "statusLine",
        "subagentStatusLine",
        "fileSuggestion",
        "apiKeyHelper",
        "awsAuthRefresh",
        "awsCredentialExport",
        "gcpAuthRefresh",
        "otelHeadersHelper",
    ),
)
