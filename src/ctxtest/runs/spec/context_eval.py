"""Translates context-eval's two files: its config, and the tasks that the config names."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from typing import Any

from ctxtest.contract.patterns import PathPattern
from ctxtest.formats.validated_yaml.document import Document, KeyPath
from ctxtest.formats.validated_yaml.validation import validated
from ctxtest.formats.validated_yaml.values import Schema, follow
from ctxtest.resources import schema_text
from ctxtest.runs.checking.model import Check, PatchRules
from ctxtest.runs.spec.fields import Fields, parse_file, read_content
from ctxtest.runs.spec.model import AgentCommand, Case, Eval, Settings, Variant
from ctxtest.runs.spec.sections import Placed, Translated, commit_name, project_file, read_copy
from ctxtest.wording import series

_DEFAULT_MINUTES = 60
_DEFAULT_COMMAND_SECONDS = 60
_LIMITS = {
    "max_changed_files": "max_files",
    "min_insertions": "min_added",
    "max_insertions": "max_added",
    "min_deletions": "min_removed",
    "max_deletions": "max_removed",
}
_PLACEHOLDERS = {
    **{name: f"{{{name}}}" for name in ("workspace", "prompt", "prompt_file", "task_id", "variant", "output_dir")},
    "telemetry_file": "{output_dir}/telemetry.json",
}
_BRACES = r"\{\{|\}\}|\{\w+\}"
"""What Python's `format`, which context-eval uses, replaces."""
_NEEDS_A_SHELL = re.compile(r"[|&;<>()$`*?\[~#\n]|\{\{|\}\}|\A\s*\w+=")


def is_config(document: Document) -> bool:
    """Return whether a parsed file is a context-eval.yaml."""
    return isinstance(document.data, dict) and {"repo", "variants"} <= document.data.keys()


def is_task_list(document: Document) -> bool:
    """Return whether a parsed file is a tasks.yaml."""
    return isinstance(document.data, dict) and isinstance(document.data.get("tasks"), list)


def translate_tasks(document: Document, settings: Settings) -> Translated:
    """Return the cases of a tasks.yaml that is read without its config."""
    tasks = _checked(document, "contextEvalTasks").children("tasks")
    return Translated([Placed(_case(task, settings), task) for task in tasks], [document])


def translate_config(document: Document, path: str, inherited: Settings) -> Translated:
    """Return the experiment that a context-eval.yaml and its tasks stand for."""
    top = _checked(document, "contextEvalConfig")
    folder = os.path.dirname(path)
    profiles = top.named("agents")
    if top.child("agent").data:
        profiles.append((top.child("agent").text("name") or "agent", top.child("agent")))
    _warn_of_differences(profiles)
    first = profiles[0][1] if profiles else top.child("agent")
    settings = _with_validation(inherited, top.child("evaluation"))._replace(
        ref=commit_name(top.child("repo"), "base_ref") or inherited.ref,
        timeout=60 * (first.number("timeout_minutes") or _DEFAULT_MINUTES),
    )
    section = Eval(
        agents=tuple(AgentCommand(name, _command(fields), is_told_its_run=True) for name, fields in profiles),
        variants=tuple(_variant(name, fields) for name, fields in top.named("variants")),
        settings=settings,
    )
    document.raise_errors()

    tasks_path, tasks_name = _beside(top.text("tasks") or "tasks.yaml", path, document)
    translated = translate_tasks(parse_file(tasks_path, tasks_name), settings)
    cases, files = translated.cases, [tasks_path]
    template_file = first.text("prompt_template")
    if template_file:
        template_path, template_name = _beside(template_file, path, document)
        template = read_content(template_path, template_name).decode("utf-8-sig", errors="replace")
        _check_template(template, first)
        cases = [Placed(case._replace(prompts=(_prompt(template, case, task),)), task) for case, task in cases]
        files.append(template_path)
    output_dir = top.text("output_dir")
    return Translated(
        cases,
        [document, *translated.documents],
        files=tuple(files),
        eval=section,
        project=os.path.normpath(os.path.join(folder, top.child("repo").text("path") or "")),
        output_dir=os.path.normpath(os.path.join(folder, output_dir)) if output_dir else None,
    )


def _beside(written: str, config_path: str, config: Document) -> tuple[str, str]:
    """Return the path of a file that the config names, and its name for messages."""
    path, name = (os.path.join(os.path.dirname(each), written) for each in (config_path, config.name))
    return os.path.normpath(path), os.path.normpath(name)


def _checked(document: Document, definition: str) -> Fields:
    """Return a file validated against its definition, and warn of the keys that the definition lacks."""
    top = Fields(document, (), validated(document, "evals", definition).data)
    root = json.loads(schema_text("evals"))
    unused = list(_unknown_keys(top.data, root["definitions"][definition], root, ()))
    if unused:
        names = dict.fromkeys(re.sub(r"\.\d+\.", "[].", ".".join(map(str, place))) for place in unused)
        document.warn(unused[0], f"not acted on: {series(names, most=len(names))}.")
    return top


def _unknown_keys(value: Any, schema: Schema, root: Schema, place: KeyPath) -> Iterator[KeyPath]:
    """Yield the place of each key in `value` that the schema does not describe."""
    schema = follow(schema, root)
    if isinstance(value, list) and "items" in schema:
        for index, item in enumerate(value):
            yield from _unknown_keys(item, schema["items"], root, (*place, index))
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
            if inner is None:
                yield (*place, key)
            else:
                yield from _unknown_keys(item, inner, root, (*place, key))


def _warn_of_differences(profiles: list[tuple[str, Fields]]) -> None:
    """Warn where an agent has a prompt or a time limit of its own. Here all get those of the first."""
    for name, fields in profiles[1:]:
        first_name, first = profiles[0]
        for key, default in (("timeout_minutes", _DEFAULT_MINUTES), ("prompt_template", None)):
            if fields.data.get(key, default) != first.data.get(key, default):
                message = f"not acted on: the {key} of {name}. Every agent gets that of {first_name}."
                fields.document.warn((*fields.key_path, key), message)


def _command(fields: Fields) -> tuple[str, ...]:
    """Return the program and arguments for an agent's shell line. No value is ever read as shell code."""
    line = fields.text("command") or ""
    unknown = [mark for mark in re.findall(_BRACES, line) if len(mark) > 2 and mark[1:-1] not in _PLACEHOLDERS]
    if unknown:
        fields.reject(f"command has the unknown placeholder {unknown[0]}. Use {series(_PLACEHOLDERS, 7)}.", "command")
        return ()
    if _NEEDS_A_SHELL.search(line):
        return _through_a_shell(line)
    try:
        return tuple(word.replace("{telemetry_file}", _PLACEHOLDERS["telemetry_file"]) for word in shlex.split(line))
    except ValueError as error:
        fields.refuse(line, f"{error}. Correct its quotes.", "command")
        return ()


def _through_a_shell(line: str) -> tuple[str, ...]:
    """Return a call of `sh` that gets each placeholder's value as an argument, whatever quotes are around it."""
    forms = {"": '"${%d}"', '"': "${%d}", "'": "'\"${%d}\"'"}
    script, arguments, open_quote = [], list[str](), ""
    for piece in re.findall(rf"(?s){_BRACES}|\\[\\\"']|.", line):
        if piece[1:-1] in _PLACEHOLDERS:
            arguments.append(_PLACEHOLDERS[piece[1:-1]])
            script.append(forms[open_quote] % len(arguments))
            continue
        if piece == open_quote or (piece == "\\'" and open_quote == "'"):
            open_quote = ""
        elif piece in forms and not open_quote:
            open_quote = piece
        script.append(piece[0] if piece in ("{{", "}}") else piece)
    return ("sh", "-c", "".join(script), "sh", *arguments)


def _variant(name: str, fields: Fields) -> Variant:
    overlays = [each for each in fields.children("overlays") if each.text("target") and each.text("source")]
    copies = (read_copy(each, each.data["target"], each.data["source"]) for each in overlays)
    return Variant(name, copy=tuple(filter(None, copies)), keeps_context=True)


def _with_validation(settings: Settings, fields: Fields) -> Settings:
    """Return the settings with the commands and the time limit that this mapping gives."""
    return settings._replace(
        validate=fields.texts("commands") or settings.validate,
        line_timeout=fields.number("timeout_seconds") or settings.line_timeout,
    )


def _case(task: Fields, inherited: Settings) -> Case:
    settings = _with_validation(inherited, task.child("validation"))
    settings = settings._replace(ref=commit_name(task, "repo_ref") or settings.ref)
    hard = task.child("hard_evaluation")
    checks: dict[str, Check] = {}
    if hard.data.get("enabled") is not False:
        for identifier, rules in _patch_rules(hard, task.child("expected_outcome")):
            checks[identifier] = Check(identifier, "patch", patch=rules)
        settings = _with_command_checks(settings, hard.children("command_checks"))
    tags = tuple(filter(None, (task.text("category"), task.text("difficulty"))))
    prompt = (task.text("prompt") or "").strip()
    return Case(task.text("id") or "", (prompt,), tuple(checks.values()), settings, tags)


def _with_command_checks(settings: Settings, entries: list[Fields]) -> Settings:
    """Return the settings with a line of `validate` for each command check."""
    lines = []
    for entry in entries:
        line, expected = entry.text("command") or "", entry.text("expected")
        if expected:
            run = f'out=$(sh -c {shlex.quote(line)} 2>&1); code=$?; printf "%s\\n" "$out"'
            line = f"{run}; case $out in *{shlex.quote(expected)}*) exit $code;; *) exit 1;; esac"
        lines.append(line)
    limit = settings.line_timeout
    if entries and (limit or not settings.validate):  # All lines have one limit, so it is the longest.
        limit = max(limit or 0, *(entry.number("timeout_seconds") or _DEFAULT_COMMAND_SECONDS for entry in entries))
    return settings._replace(validate=(*settings.validate, *lines), line_timeout=limit)


def _patch_rules(hard: Fields, outcome: Fields) -> Iterator[tuple[str, PatchRules]]:
    """Yield the id and the rules of each check on the patch."""

    def from_root(fields: Fields, key: str, path: str) -> tuple[PathPattern, ...]:
        return fields._replace(data={key: ["/" + path.replace("\\", "/")]}).patterns(key)

    for path in hard.texts("required_paths"):
        yield f"required_paths {path}", PatchRules(changed=from_root(hard, "required_paths", path))
    for owner in (hard, outcome):
        for path in owner.texts("forbidden_paths"):
            yield f"forbidden_paths {path}", PatchRules(unchanged=from_root(owner, "forbidden_paths", path))
    for theirs, ours in _LIMITS.items():
        if hard.number(theirs) is not None:
            yield theirs, PatchRules(limits=((ours, hard.number(theirs)),))
    for file in outcome.children("files"):
        if file.data.get("must_change"):
            path = file.text("path") or ""
            yield f"required_paths {path}", PatchRules(changed=from_root(file, "path", path))
    for path, texts in _snippets("expected_snippets", hard, outcome).items():
        yield f"expected_snippets {path}", PatchRules(files=(path,), contains=texts)
    for path, texts in _snippets("forbidden_snippets", hard, outcome).items():
        yield f"forbidden_snippets {path}", PatchRules(files=(path,), lacks=texts)


def _snippets(key: str, hard: Fields, outcome: Fields) -> dict[str, tuple[str, ...]]:
    """Return the snippets under `key` for each file, from both of the places where a task can list them."""
    entries = [(each, each.texts("snippets")) for each in hard.children(key)]
    entries += [(each, each.texts(key)) for each in outcome.children("files")]
    found: dict[str, tuple[str, ...]] = {}
    for entry, texts in entries:
        if texts:
            path = project_file(entry, "path", entry.text("path") or "")
            found[path] = tuple(dict.fromkeys((*found.get(path, ()), *texts)))
    return found


def _template_values(case: Case, task: Fields) -> dict[str, str]:
    """Return what each mark in a prompt template stands for."""
    return {
        "{task_id}": case.id,
        "{task_title}": task.text("title") or case.id,
        "{task_prompt}": case.prompts[0],
        "{repo_ref}": case.settings.ref,
        "{category}": task.text("category") or "",
        "{difficulty}": task.text("difficulty") or "",
        "{variant}": "",
        "{{": "{",
        "}}": "}",
    }


def _check_template(template: str, agent: Fields) -> None:
    """Record an error for an unknown placeholder, and warn of the one that is left empty."""
    known = _template_values(Case("", ("",)), agent)
    marks = re.findall(_BRACES, template)
    for mark in marks:
        if mark not in known:
            agent.reject(
                f"the template has the unknown placeholder {mark}. The task is {{task_prompt}}.", "prompt_template"
            )
    if "{variant}" in marks:
        message = "not acted on: {variant} in the template. It is left empty, or the prompts would differ too."
        agent.document.warn((*agent.key_path, "prompt_template"), message)


def _prompt(template: str, case: Case, task: Fields) -> str:
    values = _template_values(case, task)
    return re.sub(_BRACES, lambda match: values.get(match[0], match[0]), template)
