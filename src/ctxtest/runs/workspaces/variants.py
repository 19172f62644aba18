"""Applies a variant: the context, then `remove`, then `copy`. For `none`, it also takes context out of config."""

import copy
import json
import os
from collections import defaultdict
from collections.abc import Collection
from contextlib import closing

from ctxtest.contract.patterns import PathPattern, matches_name
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.git import BlobReader, Git
from ctxtest.files.project import Project
from ctxtest.files.store import with_slashes
from ctxtest.formats.json_file import JsonDialect, parse_json
from ctxtest.runs.agents.experiment_rules import Settings, drop_entries
from ctxtest.runs.agents.experiments import (
    EXPERIMENT_RULES,
    GUARD_EVENTS,
)
from ctxtest.runs.spec.model import Copy, Spec
from ctxtest.runs.workspaces.context import Context, is_document
from ctxtest.runs.workspaces.layout import (
    FILE,
    LINK,
    PROGRAM,
    BadSource,
    Layout,
    Snapshot,
    is_safe,
    overlaid,
    read_all,
    real_path,
    without,
)
from ctxtest.runs.workspaces.project_versions import ProjectVersion


def with_context(code: ProjectVersion, giver: ProjectVersion, *, is_work_tree: bool) -> Layout:
    """Return the files of `code`, with the context of `giver` in place of their own."""
    # An older commit may lack a file of code that today's context imports. The code still needs it.
    deleted = {
        relative for relative in code.context.referenced - giver.relative_paths if is_work_tree or is_document(relative)
    }
    wanted = giver.context.own | giver.context.referenced
    given = {relative: item for relative, item in giver.files.items() if relative in wanted}
    return overlaid(without(code.files, code.context.own | deleted), given)


def without_any_context(git: Git, layout: Layout, code: Context, giver: Context) -> Layout:
    """Return the layout of the variant `none`. Some hooks and subagents come with the code, so both contexts count."""
    kept = dict(without(layout, giver.guidance | giver.personas | code.personas))
    readers: dict[tuple[str, str], set[str]] = defaultdict(set)
    for config in giver.configs | code.configs:
        readers[config.relative, config.name].add(config.agent)
    with closing(BlobReader(git)) as blobs:
        for (relative, name), agents in sorted(readers.items()):
            item = kept.get(relative)
            if item is None or item.mode not in (FILE, PROGRAM):
                continue
            content = item.content if isinstance(item, Snapshot) else blobs.read(item, item.size)
            stripped = without_context(name, content, agents)
            if stripped != content:
                kept[relative] = Snapshot(item.mode, stripped)
    return kept


def matched_by(project: Project, pattern: PathPattern, layout: Layout) -> set[str]:
    """Return the paths of the layout that a `remove` pattern matches."""

    def matches(relative: str) -> bool:
        path = paths.join(project.root, relative)
        may_be_folder = layout[relative].mode == LINK and project.tree.is_folder(path)
        return matches_name(project, pattern, path) or (
            may_be_folder and matches_name(project, pattern, path, is_folder=True)
        )

    return set(filter(matches, layout))


def source_path(project: Project, spec: Spec, copy: Copy) -> str:
    """Return the absolute path of a `copy` source."""
    folder = real_path(os.path.dirname(spec.path))
    return paths.normalize(paths.join(folder, project.machine.expand_home(with_slashes(copy.source))))


def read_overlay(project: Project, spec: Spec, copy: Copy) -> Layout:
    """Return the files that one `copy` puts in place. Raises ContextTestError."""
    try:
        return _overlay(project, copy, source_path(project, spec, copy))
    except BadSource as error:
        problem = str(error).replace(paths.join(project.root, ""), "")
    except OSError as error:
        problem = (
            f"{project.display_path(error.filename or copy.source)} cannot be "
            f"read ({error.strerror}). Make it readable."
        )
    raise ContextTestError(f"{spec.name}:{copy.line}: {problem}")


def _overlay(project: Project, copy: Copy, source: str) -> Layout:
    if not os.path.exists(source):
        raise BadSource(f"the source {copy.source} does not exist. Write its path from this file's folder.")
    if not (is_safe(copy.target) or (copy.target == "." and os.path.isdir(source))):
        raise BadSource(f"copy cannot write to {copy.target}. Name a target inside the project, and outside .git.")
    real = real_path(source)
    files = read_all(real, copy.target, lambda path: paths.is_inside(path, project.root) or paths.is_inside(path, real))
    return without(files, _ignored(project, real, copy.target, files))


def _ignored(project: Project, source: str, target: str, files: Layout) -> set[str]:
    """Litter in a source folder, such as `__pycache__`, unless the whole source is ignored."""
    if not (os.path.isdir(source) and paths.is_inside(source, project.root)) or project.inventory.is_ignored(source):
        return set()
    origins = {relative: paths.join(source, relative.removeprefix(target + "/")) for relative in files}
    return {relative for relative, path in origins.items() if project.inventory.is_ignored(path)}


def without_context(name: str, content: bytes, agents: Collection[str]) -> bytes:
    """Return a config file that `agents` read as `name`, without the settings that give them context.

    A file with no such setting comes back byte for byte. So does one that cannot be parsed, and the plan then names
    what the agent still gets from it.
    """
    try:
        text = content.decode("utf-8-sig")
        stripped = _stripped(name, text, agents)
        return content if stripped == text else stripped.encode()
    except (ValueError, RecursionError):
        return content


def _stripped(name: str, text: str, agents: Collection[str]) -> str:
    for rules in EXPERIMENT_RULES.values():
        for ending, strip_text in rules.text_strippers.items():
            if name.endswith(ending):
                return strip_text(text)
    if name.endswith(".toml"):
        import tomli
        import tomlkit

        settings = _changed_settings(tomli.loads(text), agents)
        return text if settings is None else tomlkit.dumps(settings)
    settings = _changed_settings(parse_json(text, JsonDialect(comments=True, trailing_commas=True)), agents)
    return text if settings is None else json.dumps(settings, indent=2, ensure_ascii=False) + "\n"


def _changed_settings(original: object, agents: Collection[str]) -> Settings | None:
    """Return the settings without their context, or None if they hold none."""
    if not isinstance(original, dict):
        return None
    settings = copy.deepcopy(original)
    _strip_hooks(settings)
    for agent in sorted(EXPERIMENT_RULES.keys() & agents):
        strip = EXPERIMENT_RULES[agent].strip_settings
        if strip:
            strip(settings)
    return None if settings == original else settings


def _strip_hooks(settings: Settings) -> None:
    """No static tool can tell which hooks print a guide, so all go that are not guards."""
    drop_entries(
        settings,
        "hooks",
        lambda event, hooks: isinstance(hooks, list) and bool(hooks) and event.lower() not in GUARD_EVENTS,
    )
