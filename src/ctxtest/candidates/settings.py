"""Candidates that change a config. The adapter says which change it wants, and the edit is worked out late."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ctxtest.agents import AGENTS
from ctxtest.agents.kit.adapter import Agent, ListSetting
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.candidates.layout import folder_served_by
from ctxtest.candidates.model import Candidate, Fault
from ctxtest.discovery.folders import folders_that_may_hold, is_swept
from ctxtest.discovery.scenarios import Granted, StartConditions, under_each_answer
from ctxtest.files import paths
from ctxtest.files.edits import Rewrite
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.formats.json_file import JsonDialect, read_json, without_trailing_commas
from ctxtest.formats.toml_file import read_toml
from ctxtest.formats.value_types import value_at
from ctxtest.graph import Graph, WantedSetting
from ctxtest.wording import series, shorten

_BOM = "\ufeff"
_ANY_JSON = JsonDialect(comments=True, trailing_commas=True, blank_is_empty=True)


def raise_limit(fault: Fault) -> Iterator[Candidate]:
    """Yield the setting that is high enough for every start folder that takes its limit from the same config."""
    wanted = fault.problem.wanted
    if wanted is None:
        return
    # There is none if the limit is high enough already, and only trust is lacking.
    highest = _highest_limits(fault.project, fault.agent, fault.problem.code).get(wanted.path)
    if highest:
        title = f"Set {'.'.join(highest.keys)} to {highest.value} in {fault.shown(highest.path)}."
        yield _candidate(fault, title, highest)


@cached
def _highest_limits(project: Project, agent: Agent, code: Code) -> dict[str, WantedSetting]:
    """Return, for each config, the highest limit that any start folder wants of it once the project is trusted."""
    names = (*agent.context_names, *_graph_when_trusted(project, agent, project.root).configured_names)
    wanted = [
        problem.wanted
        for folder in {project.root, *folders_that_may_hold(project, names)}
        if is_swept(project, folder)
        for problem in _graph_when_trusted(project, agent, folder).problems
        if problem.code is code and problem.wanted
    ]
    return {each.path: each for each in sorted(wanted)}


def _graph_when_trusted(project: Project, agent: Agent, folder: str) -> Graph:
    """Return the graph in which every question of the agent is answered yes. The sweep has usually made it."""
    by_granted: dict[Granted, Graph] = under_each_answer(
        project, [agent.id], StartConditions(folder), lambda scenario: scenario.graph
    )
    return by_granted[max(by_granted, key=len)]


def make_effective(fault: Fault) -> Iterator[Candidate]:
    """Yield the repair of a config's syntax, or of one setting that has no effect as it is written."""
    wanted = fault.problem.wanted
    if wanted is None:
        return
    title = _title(fault, wanted)
    privileged = _privileged_settings(fault, wanted)
    if privileged:
        title += f" This also switches on {series(privileged, most=len(privileged))}, which can run or allow commands."
    real = fault.project.tree.resolve(wanted.path)
    yield _candidate(fault, title, wanted)._replace(is_safe=not privileged, keeps_out=(real,))


def _title(fault: Fault, wanted: WantedSetting) -> str:
    shown, key = fault.shown(wanted.path), ".".join(wanted.keys)
    if not wanted.keys:
        return f"Remove {_syntax_faults(fault.project.tree.read(wanted.path))} from {shown}."
    if wanted.old_item:
        return f"Change `{shorten(wanted.old_item)}` to `{shorten(str(wanted.value))}` in {key} of {shown}."
    old_key = ".".join(wanted.old_keys)
    if wanted.old_keys[:-1] == wanted.keys[:-1]:
        return f"Rename {old_key} to {key} in {shown}."
    where = f"inside {'.'.join(wanted.keys[:-1])}" if wanted.keys[:-1] else "at the top level"
    title = f"Move {old_key} in {shown} to {wanted.keys[-1]} {where}"
    return f"{title}, listing {series(wanted.value)}." if isinstance(wanted.value, tuple) else f"{title}."


def _syntax_faults(content: bytes) -> str:
    text = content.decode(errors="replace")
    faults = ["the byte-order mark"] if text.startswith(_BOM) else []
    if without_trailing_commas(text) != text:
        faults.append("each trailing comma")
    return " and ".join(faults)


def _privileged_settings(fault: Fault, wanted: WantedSetting) -> list[str]:
    """Return the settings that take effect with the change, and that do more than choose context."""
    privileged = fault.agent.privileged_settings
    if wanted.keys:
        return [key for key in privileged if f"{'.'.join(wanted.keys)}.".startswith(f"{key}.")]
    values = _values(fault.project, wanted.path)
    return [key for key in privileged if value_at(values, *key.split(".")) not in (None, "", [], {})]


def list_skills_folder(fault: Fault) -> Iterator[Candidate]:
    """Yield, where links are not wanted, the setting that has an agent search another agent's skills folder."""
    project, setting, path = fault.project, fault.agent.skills_setting, fault.problem.place.path
    if fault.use_links or setting is None or paths.name_of(path) != SKILL_FILE:
        return
    for name in dict.fromkeys(name for agent in AGENTS.values() for name in agent.skill_folders):
        # A subfolder's skills would be listed from everywhere.
        if paths.is_inside(path, project.tree.resolve(paths.join(project.root, name))):
            yield from _add_to_list(fault, setting, name)


def list_instructions(fault: Fault) -> Iterator[Candidate]:
    """Yield, where links are not wanted, the setting that has an agent read another agent's instruction file."""
    setting, path = fault.agent.instructions_setting, fault.problem.place.path
    folder = folder_served_by(path)
    if fault.use_links or setting is None or folder is None:
        return
    name = paths.relative(path, folder)
    is_possible = "/" not in name if setting.takes_names else folder == fault.project.root
    if is_possible:
        yield from _add_to_list(fault, setting, name)


def _add_to_list(fault: Fault, setting: ListSetting, item: str) -> Iterator[Candidate]:
    project = fault.project
    configs = [paths.join(project.root, name) for name in setting.configs]
    config = next(filter(project.tree.is_file, configs), configs[0])
    listed = value_at(_values(project, config), *setting.keys)
    if isinstance(listed, str):
        listed = [listed]
    items = [each for each in listed if isinstance(each, str)] if isinstance(listed, list) else list(setting.default)
    if item not in items:
        title = f"Add {item} to {'.'.join(setting.keys)} in {fault.shown(config)}."
        if listed is None and items:
            title = f"Set {'.'.join(setting.keys)} to {series([*items, item])} in {fault.shown(config)}."
        yield _candidate(fault, title, WantedSetting(config, setting.keys, (*items, item), setting.caveat))


def _values(project: Project, config: str) -> dict[str, Any]:
    if config.endswith(".toml"):
        return read_toml(project, config).values
    return read_json(project, config, _ANY_JSON).values


def _candidate(fault: Fault, title: str, wanted: WantedSetting) -> Candidate:
    # mypy takes no tuple for a callable. A dataclass would cost every check the import of `inspect`.
    rewrite = Rewrite(fault.own_path(wanted.path), _Change(wanted))  # type: ignore[arg-type]
    return Candidate(f"{title} {wanted.caveat}".strip(), (rewrite,))


class _Change(NamedTuple):
    """Makes a wanted change in a config's bytes. A check never calls it, and so imports no parser for it."""

    wanted: WantedSetting

    def __call__(self, content: bytes) -> bytes:
        try:
            text = content.decode()
        except UnicodeDecodeError as error:
            raise ValueError("it is not UTF-8") from error
        mark = _BOM if text.startswith(_BOM) else ""
        text = text.removeprefix(mark)
        if not self.wanted.keys:
            return without_trailing_commas(text).encode()
        edit = _edit_toml if self.wanted.path.endswith(".toml") else _edit_json
        return (mark + edit(text, self.wanted)).encode()


def _edit_toml(text: str, wanted: WantedSetting) -> str:
    from ctxtest.formats import toml_edits

    if wanted.old_keys:
        return toml_edits.with_key_moved(text, wanted.old_keys, wanted.keys)
    if isinstance(wanted.value, tuple):
        return toml_edits.with_items(text, wanted.keys, wanted.value)
    return toml_edits.with_value(text, wanted.keys, wanted.value)


def _edit_json(text: str, wanted: WantedSetting) -> str:
    from ctxtest.formats import json_edits

    if wanted.old_item:
        return json_edits.with_item_replaced(text, wanted.keys, wanted.old_item, str(wanted.value))
    if wanted.value is None:
        return json_edits.with_key_moved(text, wanted.old_keys, wanted.keys)
    if isinstance(wanted.value, tuple):
        text = json_edits.with_items(text, wanted.keys, wanted.value)
    else:
        text = json_edits.with_value(text, wanted.keys, wanted.value)
    return json_edits.without_key(text, wanted.old_keys) if wanted.old_keys else text
