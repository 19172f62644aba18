"""Checks a document against one of our schemas, and words each error so that it can be fixed."""

import json
from functools import cache
from typing import Any

import jsonschema_rs

from ctxtest.formats.validated_yaml.document import Document, KeyPath
from ctxtest.formats.validated_yaml.parsing import parse_yaml
from ctxtest.formats.validated_yaml.values import Schema, assign_types
from ctxtest.resources import schema_text
from ctxtest.wording import choices, closest, series, shorten

_TYPE_WORDS = {
    "object": "a set of key: value lines",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
}


@cache
def _validator(name: str, definition: str | None) -> tuple[Schema, jsonschema_rs.Draft7Validator]:
    schema = json.loads(schema_text(name))
    if definition:
        schema = schema["definitions"][definition] | {"definitions": schema["definitions"]}
    return schema, jsonschema_rs.Draft7Validator(schema)


def read_document(content: bytes, name: str, schema_name: str) -> Document:
    """Return a file parsed and checked against a schema. The caller adds its own errors, then calls `raise_errors`.

    Until then the data may be invalid.
    """
    return validated(parse_yaml(content, name), schema_name)


def validated(document: Document, schema_name: str, definition: str | None = None) -> Document:
    """Return a parsed document, typed and checked against a schema, or against one `definition` in it."""
    schema, validator = _validator(schema_name, definition)
    assign_types(document, schema)
    if not isinstance(document.data, dict):
        required = f", with at least {series(schema['required'])}" if "required" in schema else ""
        document.reject(1, f"the file must be {_TYPE_WORDS['object']}{required}.")
        document.raise_errors()
    for error in validator.iter_errors(document.data):
        *steps, keyword = error.schema_path
        key_path = _key_path_of(document.data, error.instance_path)
        _describe(document, key_path, error.instance, _at(schema, steps), str(keyword), error.message)
    return document


def _at(data: Any, steps: Any) -> Any:
    for step in steps:
        data = data[step]
    return data


def _key_path_of(data: Any, steps: list[str | int]) -> KeyPath:
    key_path: list[str | int] = []
    for step in steps:  # The validator turns a key of digits into a number.
        key_path.append(str(step) if isinstance(data, dict) else step)
        data = data[key_path[-1]]
    return tuple(key_path)


def _describe(document: Document, key_path: KeyPath, value: Any, rule: Schema, keyword: str, fallback: str) -> None:
    """Add our own wording of one schema error to the document."""
    key = next((step for step in reversed(key_path) if isinstance(step, str)), "the file")
    subject = f"this item of {key}" if key_path and isinstance(key_path[-1], int) else key
    if rule.get(keyword) is False and keyword != "additionalProperties":
        document.reject(key_path, f"{key} does not go with {_kind_of(document, key_path)}. Remove it.")
    elif keyword == "additionalProperties":
        for unknown in (name for name in value if name not in rule["properties"]):
            document.reject((*key_path, unknown), _unknown_key(unknown, value[unknown], rule["properties"]))
    elif keyword == "required":
        for missing in (name for name in rule["required"] if name not in value):
            document.reject(key_path, f"{subject} lacks the key {missing}. Add it.")
    elif keyword == "oneOf" and not isinstance(value, dict):
        pass  # Its type is the error.
    elif keyword == "oneOf":
        keys = [name for option in rule["oneOf"] for name in option.get("required", ())]
        document.reject(key_path, f"{subject} needs exactly one of {choices(keys)}.")
    else:
        document.reject(key_path, _bad_value(subject, value, rule, keyword) or f"{subject}: {shorten(fallback, 200)}.")


def _kind_of(document: Document, key_path: KeyPath) -> str:
    siblings = _at(document.data, key_path[:-1])
    return f"expect: {siblings['expect']}" if "expect" in siblings else "the other keys here"


def _unknown_key(key: str, value: Any, known: dict[str, Any]) -> str:
    if similar := closest(key, known):
        advice = f"Did you mean {similar}?"
    elif value is None:
        advice = "Inside {...} a comma ends a value: if this is part of one, put that value in quotes."
    else:
        advice = f"The keys here are {series(known, most=len(known))}."
    return f"unknown key {shorten(key)!r}. {advice}"


def _bad_value(subject: str, value: Any, rule: Schema, keyword: str) -> str | None:
    """Return the message for a value that breaks `keyword` of its rule, or None if we have no wording for it."""
    limit = rule[keyword]
    if keyword == "enum":
        options = [str(option) for option in limit]
        similar = closest(value, options) if isinstance(value, str) else None
        advice = f"Did you mean {similar}?" if similar else f"Use {choices(options)}."
        return f"{subject} cannot be {shorten(value)!r}. {advice}" if isinstance(value, str) else f"{subject}: {advice}"
    if keyword == "type":
        types = [limit] if isinstance(limit, str) else limit
        if value is None:
            advice = (
                "Write [] for an empty list."
                if "array" in types and "minItems" not in rule
                else "Give it one; one that starts with # needs quotes."
            )
            return f"{subject} has no value. {advice}"
        advice = " Put the value in quotes." if types == ["string"] else ""
        return f"{subject} must be {choices([_TYPE_WORDS[name] for name in types if name != 'null'])}.{advice}"
    return {
        "minLength": f"{subject} is empty. Give it a value.",
        "minItems": f"{subject} is an empty list. Add an item, or remove the key.",
        "maxItems": f"{subject} has more than {limit} items. Split the file.",
        "minimum": f"{subject} must be {limit} or more.",
        "maximum": f"{subject} must be {limit} or less.",
    }.get(keyword)
