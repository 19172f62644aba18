"""The settings and variables whose effect on a headless start is known. Any other key might run a program."""

CONTEXT_VARIABLES = (
    "ANTHROPIC_MODEL",
    "CLAUDE_CODE_DISABLE_1M_CONTEXT",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS",
    "CLAUDE_CODE_DISABLE_POLICY_SKILLS",
    "CLAUDE_CODE_SAFE_MODE",
    "CLAUDE_CODE_SIMPLE",
    "SLASH_COMMAND_TOOL_CHAR_BUDGET",
)
PASSIVE_CONTEXT = (
    "$schema",
    "autoMemoryEnabled",
    "claudeMd",
    "claudeMdExcludes",
    "disableBundledSkills",
    "model",
    "outputStyle",
    "permissions",
    "pluginConfigs",
    "skillListingBudgetFraction",
    "skillListingMaxDescChars",
    "skillOverrides",
    "strictPluginOnlyCustomization",
)
"""Safe even in managed settings, which outrank ours."""
CONTEXT = (*PASSIVE_CONTEXT, "agent", "autoMemoryDirectory", "enabledPlugins", "env", "extraKnownMarketplaces")
HELPERS = ("apiKeyHelper", "otelHeadersHelper", "proxyAuthHelper")
OVERRULED = (
    *HELPERS,
    "disableAllHooks",
    "disableSkillShellExecution",
    "disabledMcpjsonServers",
    "enableAllProjectMcpServers",
    "enabledMcpjsonServers",
    "hooks",
)
IDLE = (
    "alwaysThinkingEnabled",
    "attribution",
    "autoUpdatesChannel",
    "cleanupPeriodDays",
    "companyAnnouncements",
    "effortLevel",
    "fileSuggestion",
    "includeCoAuthoredBy",
    "includeGitInstructions",
    "language",
    "plansDirectory",
    "respectGitignore",
    "spinnerTipsEnabled",
    "statusLine",
    "theme",
)
"""These start nothing in print mode."""
