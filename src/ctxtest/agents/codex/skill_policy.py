"""A skill's agents/openai.yaml, which can keep it off the list. Any fault in the file voids all of it."""

from typing import NamedTuple

from ctxtest.agents.codex.parts import cannot_read
from ctxtest.agents.codex.simple_yaml import parse
from ctxtest.agents.codex.yaml_tree import NOTHING, Invalid, Scalar, Value, fields, is_empty, is_null, text_field
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Gap, Graph, Place, Problem, Reason

_IMPLICIT = "allow_implicit_invocation"
_PRODUCTS = ("codex", "chatgpt", "atlas", "CODEX", "CHATGPT", "ATLAS")
_INTERFACE = ("display_name", "short_description", "icon_small", "icon_large", "brand_color", "default_prompt")
_TOOL = ("type", "value", "description", "transport", "command", "url")


class Policy(NamedTuple):
    unlisted: Reason | None = None
    faults: Graph = Graph()


def read_policy(project: Project, skill_folder: str) -> Policy:
    path = paths.join(skill_folder, "agents/openai.yaml")
    if not project.tree.is_file(path):
        return Policy()
    try:
        raw = project.tree.read(path)
        if _IMPLICIT.encode() not in raw and b"products" not in raw:
            return Policy()
        return _policy(project, path, parse(raw.decode("utf-8-sig").replace("\r\n", "\n")))
    except Unreadable as error:
        return Policy(faults=Graph(gaps=(Gap(cannot_read(project, path, error), skills=True, removes=True),)))
    except UnicodeDecodeError:
        return _ignored(project, Place(path), "it is not UTF-8", "Save it as UTF-8.")
    except Invalid as error:
        place = Place(path, None if error.line is None else error.line + 1)
        return _ignored(project, place, str(error), "Correct the file. One fault makes Codex discard all of it.")


def _ignored(project: Project, place: Place, fault: str, fix: str) -> Policy:
    message = (
        f"Codex ignores the policy in {project.display_path(place.path)}, because {fault}. The skill stays listed."
    )
    return Policy(faults=Graph(problems=(Problem(Code.IGNORED_SETTING, place, message, fix),)))


def _policy(project: Project, path: str, document: Value) -> Policy:
    top = fields(document, "the top level", "interface", "dependencies", "policy", _IMPLICIT)
    _check_other_sections(top)
    policy = _section(top, "policy", _IMPLICIT, "products")
    products, implicit = _products(policy), text_field(policy, _IMPLICIT)
    if implicit is not NOTHING and not _is_flag(implicit):
        raise Invalid(f"{_IMPLICIT} is not a bare true or false", implicit.line)
    if products and "codex" not in products:
        why = f"policy.products in {project.display_path(path)} leaves out codex."
        return Policy(Reason(Cause.EXCLUDED, why, "Add codex to that list.", Place(path)))
    if implicit.text.lower() == "false":
        why = (
            f"{project.display_path(path)} sets {_IMPLICIT} to false, "
            f"so the skill runs only when a person names it with $."
        )
        return Policy(Reason(Cause.MANUAL_ONLY, why, "Remove that key to list it.", Place(path, implicit.line + 1)))
    stray = top.get(_IMPLICIT)
    if implicit is NOTHING and isinstance(stray, Scalar) and stray.text.lower() == "false":
        return _ignored(
            project, Place(path, stray.line + 1), f"{_IMPLICIT} is at the top level", "Put it under policy."
        )
    return Policy()


def _is_flag(value: Scalar) -> bool:
    return value.is_plain and value.text in ("true", "True", "TRUE", "false", "False", "FALSE")


def _products(policy: dict[str, Value]) -> list[str]:
    names = [item.text if isinstance(item, Scalar) else "" for item in _items(policy, "products")]
    if any(name not in _PRODUCTS for name in names):
        raise Invalid("products names something other than codex, chatgpt and atlas")
    return [name.lower() for name in names]


def _check_other_sections(top: dict[str, Value]) -> None:
    tools = {id(tool): tool for tool in _items(_section(top, "dependencies", "tools"), "tools")}  # Aliases repeat.
    for found in (_section(top, "interface", *_INTERFACE), *(fields(t, "a tool", *_TOOL) for t in tools.values())):
        for key in found:
            text_field(found, key)


def _section(found: dict[str, Value], key: str, *known: str) -> dict[str, Value]:
    value = found.get(key, NOTHING)
    return {} if is_null(value) else fields(value, key, *known)


def _items(found: dict[str, Value], key: str) -> list[Value]:
    value = found.get(key, NOTHING)
    if is_empty(value):
        return []
    if not isinstance(value, list):
        raise Invalid(f"{key} is not a list")
    return value
