"""The adapter for Pi."""

from ctxtest.agents.kit.adapter import Launch, nothing_loads_later
from ctxtest.agents.kit.near_misses import (
    skill_in_hidden_folder,
    skill_outside_folders,
    skills_folder_around,
    standard_near_miss,
)
from ctxtest.agents.kit.nodes import apply_refusal, combine
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.agents.pi import AGENT
from ctxtest.agents.pi.instructions import NAMES, SYSTEM_FILES, context_files, system_file
from ctxtest.agents.pi.settings import if_trusted, settings_graph, trust_faults, user_folder
from ctxtest.agents.pi.skills import SHARED_SKILLS, all_skills
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Graph, Reason

reach = nothing_loads_later


def discover(launch: Launch) -> Graph:
    """Return what Pi has after it starts. Reading a file adds nothing."""
    own = paths.join(launch.cwd, ".pi")
    parts = [
        trust_faults(launch),
        settings_graph(launch.project, user_folder(launch)),
        if_trusted(launch, own, settings_graph(launch.project, own)),
        *(system_file(launch, name) for name in SYSTEM_FILES),
        context_files(launch),
        all_skills(launch),
    ]
    return apply_refusal(combine(parts))


def near_miss(project: Project, path: str) -> Reason | None:
    """Return why a file that looks meant for Pi is never read, or None."""
    name, folder = paths.name_of(path), paths.parent(path)
    if name in NAMES and paths.name_of(folder) != ".pi":
        return None
    if name.endswith(".md") and f"/{SHARED_SKILLS}/" in folder:  # There any name will do, such as `skill.md`.
        return None
    return standard_near_miss(project, AGENT, path)


def why_unread(launch: Launch, path: str) -> Reason:
    """Return why a file that has no node is not read."""
    project = launch.project
    name, shown = paths.name_of(path), project.display_path(path)
    reason = near_miss(project, path)
    if reason is None and name == SKILL_FILE:
        reason = skill_outside_folders(project, AGENT, path) or _why_not_found(path)
    if reason:
        return reason
    if name in NAMES:
        why = f"Pi reads instructions from the start folder and those above it. Nothing loads {shown} later."
        return Reason(Cause.NOT_SEARCHED, why, "Start Pi in that folder, or move the text into the root's AGENTS.md.")
    if name in SYSTEM_FILES:
        why = f"Pi takes {name} only from the start folder's .pi, or else from the user's own folder."
        return Reason(Cause.NOT_SEARCHED, why, "Move the text into the root's AGENTS.md, which every start reads.")
    why = f"Pi does not read {shown}. It has no imports and no rules folder."
    return Reason(Cause.NOT_SEARCHED, why, "Move the text into the root's AGENTS.md.")


def _why_not_found(path: str) -> Reason:
    """Return why the search misses a SKILL.md that lies in some skills folder."""
    _, relative_path = skills_folder_around(AGENT, path) or ("", "")
    why = (
        "Pi takes .pi/skills from the start folder alone, and .agents/skills from there up to the Git root. "
        "It does not look inside a skill, or in node_modules."
    )
    fix = "Give the skill a folder of its own in the root's .agents/skills."
    return skill_in_hidden_folder(AGENT, relative_path) or Reason(Cause.NOT_SEARCHED, why, fix)
