"""What a subagent gets. All have the instruction files, and only `generalist` has the main system prompt."""

import re
from collections.abc import Callable

from ctxtest.agents.gemini import AGENT
from ctxtest.agents.gemini.extensions import load_extensions
from ctxtest.agents.gemini.instructions import prompt_file
from ctxtest.agents.gemini.settings import load_settings
from ctxtest.agents.gemini.subagents import BUILT_IN, list_subagents, tools_of
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.moments import (
    before_reads,
    cannot_start,
    listed_subagent,
    not_recorded,
    refused,
    with_body_first,
    without,
    without_reads,
    without_skill_list,
    without_subagent_list,
)
from ctxtest.graph import Cause, Graph, Kind, Node, Place, Reason

_READING_TOOLS = {"read_file", "read_many_files", "*"}
_FILLED_IN = ("query", "cliVersion", "activeModel", "today")
_MOVE = "Put what the subagent needs into its own body, or into GEMINI.md."
_NO_SKILLS = Reason(Cause.NOT_LISTED, "Gemini CLI lists skills for no subagent but generalist.", _MOVE)
_OWN_PROMPT = Reason(Cause.EXCLUDED, "This subagent has its own prompt in place of the system prompt.", _MOVE)


def in_subagent(launch: Launch, name: str, discover_main: Callable[[Launch], Graph]) -> Graph:
    """Return what the subagent `name` has after it reads `launch.touching`."""
    main = discover_main(launch)
    if main.refusal:
        return main
    subagent = listed_subagent(main, name) or _behind_own_prompt(launch, name)
    if subagent is None and name not in BUILT_IN:
        if any(runtime.place.path.endswith(".md") for runtime in main.runtimes):  # Other runtimes are in settings.
            return not_recorded(main, f"{name} may be a remote subagent, whose context only its server knows.")
        return cannot_start(AGENT, main, name, BUILT_IN)
    obstacle = _unfilled_placeholder(subagent) if subagent else _why_built_in_off(launch, name)
    if obstacle:
        return refused(main, obstacle)
    if name == "generalist":
        return main

    graph = without_subagent_list(AGENT, without_skill_list(main, _NO_SKILLS))
    graph = without(graph, lambda node: node.kind is Kind.CONFIG_TEXT, _OWN_PROMPT)
    tools = tools_of(launch.project, subagent.path) if subagent else None
    if name == "cli_help" or (tools is not None and _READING_TOOLS.isdisjoint(tools)):
        fix = "Add read_file to its tools, or move the text into the root's GEMINI.md."
        graph = without_reads(
            graph, discover_main(before_reads(launch)), fix, Place(subagent.path) if subagent else None
        )
    return with_body_first(graph, subagent)


def _behind_own_prompt(launch: Launch, name: str) -> Node | None:
    """Return a subagent that the user's own system prompt does not list. It starts all the same."""
    project = launch.project
    settings = load_settings(project, launch.cwd)
    if prompt_file(project, settings) is None:
        return None
    extensions, _ = load_extensions(project, settings)
    return listed_subagent(list_subagents(project, settings, extensions), name)


def _unfilled_placeholder(subagent: Node) -> Reason | None:
    """Return why a body fails as the template that Gemini CLI takes it for (gemini-sub-placeholder)."""
    for found in re.finditer(r"\$\{(\w++)\}", subagent.body.text, re.ASCII):
        if found[1] not in _FILLED_IN:
            place = Place(subagent.path, subagent.body.line_at(found.start()))
            why = "Its body has a ${...} placeholder for which Gemini CLI has no value."
            return Reason(Cause.INVALID, why, "Write it without the braces.", place)
    return None


def _why_built_in_off(launch: Launch, name: str) -> Reason | None:
    layers = load_settings(launch.project, launch.cwd).layers
    for keys in (("experimental", "enableAgents"), ("agents", "overrides", name, "enabled")):
        place = layers.switched_off(*keys)
        if place:
            why = f"{'.'.join(keys)} is false in {launch.project.display_path(place.path)}."
            return Reason(Cause.EXCLUDED, why, "Set it to true, or remove it.", place)
    return None
