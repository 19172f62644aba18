"""What stops Codex in a config folder, apart from config.toml: a file in place of a folder, and broken rules."""

import warnings

from ctxtest.agents.kit.nodes import combine, refuses_to_start, unreadable_config
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.formats.text import UTF8, read_text
from ctxtest.graph import Graph, Place

_MAX_RULES_LENGTH = 1024 * 1024


@cached
def folder_faults(project: Project, folder: str) -> Graph:
    """Return the refusal that a config folder causes once it applies, if it causes one."""
    for name in ("agents", "rules"):
        path = paths.join(folder, name)
        if project.tree.is_file(path):
            why = f"{project.display_path(path)} is a file, and Codex needs a folder of that name."
            return refuses_to_start(why, "Remove it, or make it a folder. Instructions go in AGENTS.md.", Place(path))
    return combine(_rules_fault(project, path) for path in rule_files(project, folder))


@cached
def rule_files(project: Project, folder: str) -> list[str]:
    """Return the files of command rules in a config folder."""
    rules = paths.join(folder, "rules")
    names = [name for name, entry in project.inventory.listing(rules).items() if entry is Entry.FILE]
    return [paths.join(rules, name) for name in names if name.endswith(".rules")]


def _rules_fault(project: Project, path: str) -> Graph:
    """Return the refusal for command rules that do not parse. They are Starlark, whose syntax is a part of Python's."""
    import ast

    try:
        text = read_text(project, path, UTF8)
        if len(text) > _MAX_RULES_LENGTH:
            raise Unreadable("it is larger than 1 MiB")
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text.removeprefix("\ufeff"))
    except Unreadable as error:
        return unreadable_config(project, path, error)
    except (RecursionError, MemoryError):
        return unreadable_config(project, path, Unreadable("it nests too deeply"))
    except (SyntaxError, ValueError) as error:
        why = f"{project.display_path(path)} is not valid Starlark."
        fix = "Keep only rules for commands in it, such as prefix_rule(...). Instructions go in AGENTS.md."
        return refuses_to_start(why, fix, Place(path, getattr(error, "lineno", None)))
    return Graph()
