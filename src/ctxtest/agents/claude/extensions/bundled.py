"""What Claude Code 2.1.358 brings along. The sizes change with each version."""

from ctxtest.agents.claude.settings import Settings

LINE_LENGTHS = {
    "dataviz": 1447,
    "update-config": 707,
    "keybindings-help": 248,
    "code-review": 1075,
    "simplify": 188,
    "fewer-permission-prompts": 191,
    "loop": 344,
    "claude-api": 1184,  # Its two line breaks have no width.
    "workflow-authoring": 252,
    "run": 368,
    "plugin-authoring": 275,
    "init": 67,
    "security-review": 90,
}
"""Each listed skill, and the length of its whole line."""

COMPETING = ("init", "security-review")
"""Over budget these compete for their descriptions, last of all. The others keep theirs."""

_ALWAYS = ("plugin-authoring",)
_UNLISTED = (
    "agents auto-mode-setup autocompact batch clear color compact config context debug deep-research doctor effort "
    "fast focus goal heapdump insights list-agents mcp model output-style recap reload-plugins reload-skills rename "
    "run-skill-generator team-onboarding usage verify"
)
NAMES = frozenset((*LINE_LENGTHS, *_UNLISTED.split()))
"""Every bundled skill and built-in command."""


def listed_names(settings: Settings) -> tuple[str, ...]:
    setting = settings.value("disableBundledSkills")
    return _ALWAYS if setting and setting.value else tuple(LINE_LENGTHS)
