"""Google's Gemini CLI, started headless."""

from ctxtest.agents.kit.adapter import Agent

AGENT = Agent(
    id="gemini",
    title="Gemini CLI",
    checked_version="0.72.0",
    instruction_file="GEMINI.md",
    skill_folders=(".agents/skills", ".gemini/skills"),
    context_names=("GEMINI.md", ".gemini/settings.json", ".gemini/skills", ".agents/skills", ".gemini/agents"),
    plugin_names=("gemini-extension.json",),
    own_folders=(".agents", ".gemini"),
    own_names=("GEMINI.md", ".gemini/settings.json", ".gemini/skills", ".gemini/agents"),
    import_line="@./{}",
)
