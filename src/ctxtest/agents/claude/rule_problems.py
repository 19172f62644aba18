"""Rules that load more often, or less often, than their author meant."""

import re

from ctxtest.agents.claude import reasons
from ctxtest.agents.claude.documents import read_document
from ctxtest.agents.claude.frontmatter import Fields, parse_fields, strings_in
from ctxtest.agents.claude.path_patterns import dead_pattern_problems, read_paths
from ctxtest.agents.claude.rules import Trigger
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Place, Problem

_SCOPE_KEY = r"(?:paths?|globs?|apply_?to)"
_EVERYTHING = ("*", "**", "**/*")


@cached
def scoped_rule_problems(project: Project, trigger: Trigger, base: str | None) -> tuple[Problem, ...]:
    """`base` is None for a user's or a managed rule, which need not fit this project."""
    patterns = reasons.listed(trigger.patterns.written)
    message = f"Claude Code loads this rule only once it reads a file that matches {patterns}."
    note = Problem(Code.CONDITIONAL_RULE, trigger.place, message, "To have it from the start, remove its `paths`.")
    return (note, *(dead_pattern_problems(project, trigger.patterns, trigger.place, base) if base else ()))


@cached
def unscoped_rule_problems(project: Project, real: str) -> tuple[Problem, ...]:
    split = read_document(project, real).split
    if split.header is None:
        fault = _unrecognised_header(split.body)
    elif re.search(rf"(?i){_SCOPE_KEY}", split.header):
        fault = _ignored_scope(parse_fields(split.header))
    else:
        fault = None
    if fault is None:
        return ()
    line, because, fix = fault
    return (Problem(Code.RULE_ALWAYS_LOADS, Place(real, line), f"This rule always loads, because {because}.", fix),)


def escaped_import_problem(project: Project, path: str, place: Place) -> Problem:
    message = (
        f"{project.display_path(path)} always loads: "
        f"an import does not inherit the `paths` of the rule that imports it."
    )
    fix = "Give that file the same `paths`, or put its name in backticks so that it is not imported."
    return Problem(Code.RULE_ALWAYS_LOADS, place, message, fix)


def _unrecognised_header(text: str) -> tuple[int | None, str, str] | None:
    if not re.match(r"\s*+(?:<!--.*-->\s*+)?-{3,}+\w*+[ \t\r]*+\n(?:[\w-]++:.*+\n){0,20}?paths:", text[:4000]):
        return None
    fix = "Make `---` the very first line, and close the frontmatter with another `---`."
    return 1, "Claude Code does not take the block with `paths` for frontmatter", fix


def _ignored_scope(fields: Fields) -> tuple[int | None, str, str] | None:
    if "paths" in fields.lines and fields.lost:
        fix = 'Put each pattern in quotes, as in `- "**/*.ts"`, and mend any other YAML error.'
        return fields.error_line, "its frontmatter is not valid YAML, so `paths` is lost", fix
    value = fields.values.get("paths")
    if value and not strings_in(value):
        return fields.line_of("paths"), "`paths` holds no string", "Make `paths` a list of quoted patterns."
    if fields.values.get("alwaysApply") is True:
        return None
    for key in fields.lines:
        if (
            key != "paths"
            and re.fullmatch(rf"(?i){_SCOPE_KEY}", key)
            and (fields.lost or _narrows(fields.values.get(key)))
        ):
            return fields.line_of(key), f"Claude Code ignores the key `{key}`", f"Rename `{key}` to `paths`."
    return None


def _narrows(value: object) -> bool:
    patterns = read_paths(value)
    return patterns is not None and not any(written in _EVERYTHING for written in patterns.written)
