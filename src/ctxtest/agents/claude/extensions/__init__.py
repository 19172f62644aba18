"""What extends Claude Code beyond its instructions: skills, commands, plugins, subagents, output styles and hooks."""

from collections.abc import Sequence

from ctxtest.agents.claude.extensions.folders import KINDS
from ctxtest.agents.claude.extensions.later import after_reads, within_reach
from ctxtest.agents.claude.extensions.plugins import find_plugins
from ctxtest.agents.claude.extensions.policy import read_policy
from ctxtest.agents.claude.extensions.runtimes import find_runtimes
from ctxtest.agents.claude.extensions.skills import start_skills
from ctxtest.agents.claude.extensions.styles import find_styles
from ctxtest.agents.claude.extensions.subagents import find_subagents
from ctxtest.agents.claude.extensions.unread import near_miss, why_unread
from ctxtest.agents.claude.screening import Screen
from ctxtest.agents.claude.settings import Settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.graph import Graph

__all__ = ["CONTEXT_NAMES", "discover", "near_miss", "reach", "why_unread"]

CONTEXT_NAMES = (*(f".claude/{kind}" for kind in KINDS), ".mcp.json")


def discover(launch: Launch, settings: Settings) -> Graph:
    plugins = find_plugins(launch, settings)
    subagents = find_subagents(launch, settings, plugins.all)
    start = start_skills(launch, settings, plugins.all, read_policy(launch.project, settings, subagents.no_skill_tool))
    opening = [find_styles(launch, settings, plugins.all), subagents.listing]
    return combine(
        [
            subagents.main.first_prompt,
            *(reversed(opening) if settings.flag("CLAUDE_CODE_DISABLE_ATTACHMENTS") else opening),
            start.graph,
            subagents.main.system_prompt,
            after_reads(launch, settings, start, _reads(launch, settings)),
            plugins.rest,
            find_runtimes(launch, settings, plugins.all),
        ]
    )


def reach(launch: Launch, settings: Settings, folders: Sequence[str]) -> Graph:
    plugins = find_plugins(launch, settings).all
    policy = read_policy(launch.project, settings, find_subagents(launch, settings, plugins).no_skill_tool)
    return within_reach(launch, settings, start_skills(launch, settings, plugins, policy), folders)


def _reads(launch: Launch, settings: Settings) -> list[str]:
    """Paths count as written, without resolving links. A read that is denied triggers nothing."""
    written = map(paths.normalize, launch.touching)
    inside = [path for path in written if path != launch.cwd and paths.is_inside(path, launch.cwd)]
    screen = Screen(launch, settings)
    return [path for path in inside if not screen.denial(path)]
