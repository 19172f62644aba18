"""OpenAI's Codex CLI. It settles all of its context at the start: reading a file adds nothing."""

from ctxtest.agents.kit.adapter import Agent, ListSetting, PeopleOnlyMark

AGENT = Agent(
    id="codex",
    title="Codex",
    checked_version="0.177.3",
    instruction_file="AGENTS.md",
    skill_folders=(".agents/skills", ".codex/skills"),
    context_names=(
        "AGENTS.override.md",
        "AGENTS.md",
        ".agents/skills",
        ".codex/config.toml",
        ".codex/skills",
        ".codex/agents",
        ".codex/rules",
        ".codex/hooks.json",
    ),
    plugin_names=(".codex-plugin/plugin.json", ".agents/plugins/marketplace.json"),
    knows_subagents=True,
    knows_compaction=True,
    own_folders=(".agents", ".codex"),
    own_names=("AGENTS.md", ".agents", ".codex"),
    people_only_mark=PeopleOnlyMark("allow_implicit_invocation", False, "agents/openai.yaml"),
    instructions_setting=ListSetting(
        (".codex/config.toml",),
        ("project_doc_fallback_filenames",),
        takes_names=True,
        caveat="Codex applies it only in a trusted project.",
    ),
)
