"""Translates skill-creator's trigger list, a JSON list of `{query, should_trigger}`, into trigger cases."""

import os
from typing import Any

import msgspec

from ctxtest.errors import ContextTestError
from ctxtest.files.project import folders_up_to_git_root
from ctxtest.formats.validated_yaml.document import Document
from ctxtest.runs.spec.fields import Fields
from ctxtest.runs.spec.model import AgentCommand, Eval, Settings, Trigger, Variant
from ctxtest.runs.spec.sections import Placed, Translated, trigger_case
from ctxtest.wording import series

TRIALS = 3
_CLAUDE = AgentCommand(
    "claude", ("claude", "-p", "--allowedTools", "Skill", "--output-format", "stream-json", "--verbose")
)
"""The one agent that skill-creator runs."""
_MIN_PASS = {True: 0.5, False: 0.501}
"""By `should_trigger`. A query counts as firing the skill if half of its runs do."""


class _Query(msgspec.Struct):
    query: str
    should_trigger: bool


def is_trigger_list(path: str, content: bytes) -> bool:
    """Return whether a file is a JSON list that says what should trigger."""
    text = content.decode("utf-8-sig", errors="replace").lstrip()
    return path.lower().endswith(".json") and text.startswith("[") and '"should_trigger"' in text


def translate_queries(content: bytes, path: str, name: str, settings: Settings, skill: str | None = None) -> Translated:
    """Return a case for each query. The file does not name its skill, so by default its place does."""
    try:
        items = msgspec.json.decode(content.decode("utf-8-sig"), type=list[dict[str, Any]])
        queries = msgspec.convert(items, list[_Query])
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise ContextTestError(f"{name}: this is no list of query and should_trigger: {error}.") from error
    skill = skill or _skill_around(path)
    if skill is None:
        raise ContextTestError(
            f"{name}: this trigger list is in no skill's folder. Name its skill: triggers: {{SKILL: {{from: FILE}}}}."
        )
    fields = Fields(Document(name), (), {})
    unused = dict.fromkeys(key for item in items for key in item if key not in _Query.__struct_fields__)
    if unused:
        fields.document.warn((), f"not acted on: {series(unused, most=len(unused))}.")
    if not queries:
        fields.reject("this trigger list is empty. Add a query.")
    cases = []
    for number, each in enumerate(queries, 1):
        if not each.query.strip():
            fields.reject(f"query {number} is empty. Give it a value.")
        min_pass = _MIN_PASS[each.should_trigger] if settings.min_pass is None else settings.min_pass
        trigger = Trigger(skill, each.should_trigger)
        case = trigger_case(f"{skill}-query-{number}", each.query, trigger, settings._replace(min_pass=min_pass))
        cases.append(Placed(case, fields))
    section = Eval(agents=(_CLAUDE,), variants=(Variant("current"),), trials=TRIALS)
    return Translated(cases, [fields.document], eval=section, is_trigger_list=True)


def _skill_around(path: str) -> str | None:
    """Return the skill whose folder holds a file, or whose `NAME-workspace` does, where skill-creator works."""
    for folder in folders_up_to_git_root(os.path.dirname(path)):
        skill_folder = os.path.normpath(folder).removesuffix("-workspace")
        if any(os.path.isfile(os.path.join(each, "SKILL.md")) for each in (folder, skill_folder)):
            return os.path.basename(skill_folder if os.path.isdir(skill_folder) else os.path.normpath(folder))
    return None
