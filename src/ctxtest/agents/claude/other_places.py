"""Where people put context for Claude Code by mistake: an additional directory, a plugin, another project's memory."""

from collections.abc import Iterator

from ctxtest.agents.claude import AGENT
from ctxtest.agents.claude.cut_off import additional_directories
from ctxtest.agents.claude.memory import memory_folder
from ctxtest.agents.claude.settings import load_settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.other_places import OtherPlace
from ctxtest.files import paths
from ctxtest.graph import Cause, Reason

_ADDITIONAL = Reason(
    Cause.NOT_SEARCHED,
    "That is in an additional directory, which gives Claude Code access to files and loads no context.",
    "Import it from CLAUDE.md, or link a skill into .claude/skills.",
)
_IN_A_PLUGIN = Reason(
    Cause.NOT_SEARCHED,
    "That is in a plugin's folder. Claude Code takes no CLAUDE.md and no rules from a plugin, and its skills and "
    "subagents only while that version is installed and enabled.",
    "Move instructions into CLAUDE.md or into a skill of the plugin, and enable the plugin.",
)


def places_for_mistakes(launch: Launch) -> Iterator[OtherPlace]:
    """Yield the places that are peculiar to Claude Code."""
    project = launch.project
    settings = load_settings(launch)
    for folder in additional_directories(launch, settings):
        yield OtherPlace(folder, _ADDITIONAL, AGENT.context_names)

    own = memory_folder(project, settings)
    only_the_index = Reason(Cause.NOT_SEARCHED, "Of auto memory, only MEMORY.md loads.", "Move the text to MEMORY.md.")
    yield OtherPlace(own, only_the_index)
    why = "That is the memory of another folder. Claude Code files memory by path, so a rename leaves it behind."
    elsewhere = Reason(Cause.NOT_SEARCHED, why, f"Move it to {project.display_path(own)}.")
    projects = paths.join(settings.config_dir, "projects")
    yield OtherPlace(projects, elsewhere, tuple(f"{name}/memory" for name in project.inventory.listing(projects)))

    yield OtherPlace(paths.join(settings.config_dir, "plugins"), _IN_A_PLUGIN, ("cache", "marketplaces"))
