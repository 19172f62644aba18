"""GitHub Copilot CLI. It loads every kind of instruction file that it finds, and more as it reads files."""

from collections.abc import Sequence

from ctxtest.agents.base import Launch
from ctxtest.agents.combining import combine
from ctxtest.agents.copilot.boundary import root_boundary
from ctxtest.agents.copilot.imports import with_unexpanded_imports
from ctxtest.agents.copilot.places import locate
from ctxtest.agents.copilot.runtimes import runtimes
from ctxtest.agents.copilot.skills import skills
from ctxtest.agents.copilot.startup import start_up
from ctxtest.agents.copilot.subagents import subagents
from ctxtest.agents.copilot.touching import after_touching, all_reachable
from ctxtest.agents.copilot.unread import near_miss, why_unread
from ctxtest.graph import Graph

__all__ = [
    "CHECKED_VERSION",
    "CONTEXT_NAMES",
    "INSTRUCTION_FILE",
    "SKILLS_FOLDER",
    "TITLE",
    "discover",
    "near_miss",
    "reach",
    "why_unread",
]

TITLE = "Copilot CLI"
CHECKED_VERSION = "1.0.102"
INSTRUCTION_FILE = "AGENTS.md"
SKILLS_FOLDER = ".github/skills"
CONTEXT_NAMES: tuple[str, ...] = (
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
)


def discover(launch: Launch) -> Graph:
    project, places = launch.project, locate(launch.project, launch.cwd)
    instructions = after_touching(project, places, start_up(project, places), launch.touching)
    return combine(
        [
            skills(launch, places),
            with_unexpanded_imports(instructions, project),
            subagents(project, places),
            runtimes(project, places.user, places.root),
            root_boundary(project, places.root),
        ]
    )


def reach(launch: Launch, folders: Sequence[str]) -> Graph:
    places = locate(launch.project, launch.cwd)
    return all_reachable(launch.project, places, start_up(launch.project, places), folders)
