"""Reads `eval`."""

from typing import Any

from ctxtest.contract.patterns import BadPattern, with_forward_slashes
from ctxtest.files import paths
from ctxtest.runs.spec.fields import Fields
from ctxtest.runs.spec.model import AgentCommand, Copy, Eval, Settings, Variant


def read_eval(fields: Fields) -> Eval:
    default = Eval()
    return Eval(
        agents=tuple(_agent(name, each) for name, each in fields.named("agents")),
        variants=tuple(_variant(name, each) for name, each in fields.named("variants")) or default.variants,
        prompt_template=_template(fields) or default.prompt_template,
        settings=read_settings(fields, default.settings),
        trials=fields.number("trials") or default.trials,
        jobs=fields.number("jobs") or default.jobs,
    )


def read_settings(fields: Fields, inherited: Settings) -> Settings:
    values: dict[str, Any] = {
        "ref": _commit(fields, "ref"),
        "setup": fields.texts("setup"),
        "validate": fields.texts("validate"),
        "timeout": fields.number("timeout"),
        "min_pass": fields.number("min_pass"),
    }
    return inherited._replace(**{key: value for key, value in values.items() if key in fields.data})


def _commit(fields: Fields, key: str) -> str | None:
    name = fields.text(key)
    if name and name.startswith("-"):
        fields.refuse(name, "Git would take it for an option. Name a commit, a branch or a tag.", key)
    return name


def _template(fields: Fields) -> str | None:
    template = fields.data.get("prompt_template")
    if not isinstance(template, str):
        return None
    if "{prompt}" not in template:
        fields.reject("prompt_template lacks {prompt}. Add it where the case's prompt goes.", "prompt_template")
    if "{variant}" in template:
        message = "prompt_template cannot name the variant, or the prompts would differ too. Remove {variant}."
        fields.reject(message, "prompt_template")
    return template


def _agent(name: str, fields: Fields) -> AgentCommand:
    command, resume = (tuple(word for _, word in fields.items(key, str)) for key in ("command", "resume"))
    for key, words in (("command", command), ("resume", resume)):
        if words and not words[0].strip():
            fields.reject(f"{key} names no program. Put it first in the list.", key)
    env = fields.child("env")
    for variable in (variable for variable in env.data if not variable or "=" in variable):
        fields.refuse(variable, "Write each variable as NAME: value.", "env", variable)
    return AgentCommand(name, command, resume, tuple(env.data.items()))


def _variant(name: str, fields: Fields) -> Variant:
    copies = (_copy(fields, *pair) for pair in fields.child("copy").data.items() if isinstance(pair[1], str))
    return Variant(name, _commit(fields, "from"), fields.patterns("remove"), tuple(filter(None, copies)))


def _copy(fields: Fields, written: str, source: str) -> Copy | None:
    try:
        target, source = (paths.normalize(with_forward_slashes(path.strip())) for path in (written, source))
    except BadPattern as error:
        fields.refuse(f"{written}: {source}", str(error), "copy", written)
        return None
    if paths.is_absolute(target) or target.lower().partition("/")[0] in ("..", "~", ".git"):
        fields.refuse(written, "Name a target inside the project, and outside .git.", "copy", written)
    return Copy(target, source, fields.line("copy", written))
