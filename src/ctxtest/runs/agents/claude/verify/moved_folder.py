"""Where moving Claude Code's config folder, as `verify` must, changes what it loads."""

import re

from ctxtest.agents.claude.settings import load_settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.graph import Cause, Kind, Scope, State
from ctxtest.runs.agents.recipe import Stage

SKIPPED_IN_HOME = (
    "Claude Code skips ~/.claude/AGENTS.md and its imports when its config folder is moved, as it is here."
)
EXCLUDED_LINK = "It is a link to your own CLAUDE.md, and was left out: with the config folder moved it hides AGENTS.md."


def skipped_in_home(stage: Stage) -> set[str]:
    """Return ~/.claude/AGENTS.md and all that it imports, if an ordinary start sends it."""
    top = paths.join(stage.project.machine.home, ".claude/AGENTS.md")
    skipped: set[str] = set()
    for node in stage.graph.nodes:
        if node.state is not State.SENT or node.scope is not Scope.PROJECT:
            continue
        is_top = node.path == top and node.kind is Kind.INSTRUCTION
        if is_top or (node.imported_by and node.imported_by.path in skipped):
            skipped.add(node.path)
    return skipped


def links_to_user_file(stage: Stage) -> list[str]:
    """Return the project's links to the user's CLAUDE.md, if they could hide an AGENTS.md that is predicted.

    Claude Code knows such a link by its target's path, which is no longer in the config folder once that has moved.
    """
    project = [node for node in stage.graph.nodes if node.scope is Scope.PROJECT]
    if not any(node.state is State.SENT and paths.name_of(node.path) == "AGENTS.md" for node in project):
        return []
    user_file = paths.join(load_settings(Launch(stage.project, stage.cwd)).config_dir, "CLAUDE.md")
    repeats = (node.path for node in project if node.reason.cause is Cause.DUPLICATE and node.kind is Kind.INSTRUCTION)
    candidates = (path for path in repeats if path != user_file and paths.name_of(path) != "AGENTS.md")
    return [path for path in candidates if stage.project.tree.resolve(path) == user_file]


def exclusion_pattern(path: str) -> str:
    """Return a `claudeMdExcludes` pattern for one path. Claude Code reads a backslash as `/`, so it cannot escape."""
    return re.sub(r"[*\[\](){}!+@|\\]", "?", path)
