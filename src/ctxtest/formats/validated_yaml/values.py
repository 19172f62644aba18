"""Gives each scalar the type that the schema expects in its place, so that `"1"`, `Claude` and `1.50` all work."""

import re
from typing import Any

from ctxtest.formats.validated_yaml.document import Document, KeyPath, Scalar
from ctxtest.wording import shorten

Schema = dict[str, Any]

_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"[-+]?(?:[0-9]{1,18}|[0-9]{1,3}(?:[_,][0-9]{3}){1,5}|[0-9]\.0)")
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,18}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_CURLY_QUOTED = re.compile(r"(?s)[\u201c\u201e\u2018].*[\u201d\u201c\u2019]")

# The keys of contracts, eval files and OpenAgentsControl tests that hold free text, by what is done with it.
_MATCHED = frozenset(
    {"contains", "lacks", "matches", "command", "input", "output", "says", "reply", "user", "loaded", "ask", "yes"}
)
_SENT = frozenset({"prompt", "prompt_template", "text", "should", "should_not"})
_RUN = frozenset({"setup", "validate", "command", "resume", "env"})
_LABELS = frozenset({"id", "description", "task", "reason"})
_CITING_ISSUES = frozenset({"reason"})
_MAX_SHOWN_CHARACTERS = 300


def assign_types(document: Document, schema: Schema) -> None:
    """Replace each Scalar in the document's data with a value of the type that the schema expects there."""
    document.data = _Typist(document, schema).convert(document.data, schema, ())


def follow(schema: Any, root: Schema) -> Any:
    """Return the definition that a `$ref` leads to, or the schema itself."""
    while isinstance(schema, dict) and "$ref" in schema:
        schema = root["definitions"][schema["$ref"].rpartition("/")[2]]
    return schema


class _Typist:
    def __init__(self, document: Document, root: Schema) -> None:
        self._document, self._root = document, root

    def convert(self, value: Any, schema: Any, key_path: KeyPath) -> Any:
        schema = follow(schema, self._root)
        schema = schema if isinstance(schema, dict) else {}
        # `else` is the list form of a key that also takes a single value.
        takes_one = "else" in schema
        while "else" in schema:
            holds = isinstance(value, dict) and all(key in value for key in schema["if"].get("required", ()))
            schema = follow(schema["then" if holds else "else"], self._root)
        if isinstance(value, dict):
            known, other = schema.get("properties", {}), schema.get("additionalProperties")
            return {key: self.convert(item, known.get(key, other), (*key_path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.convert(item, schema.get("items"), (*key_path, index)) for index, item in enumerate(value)]
        if value is None or (value.is_plain and value.text in _NULLS):
            return None
        types = schema.get("type", ())
        if "array" in types and (takes_one or "string" in types):
            return [self.convert(value, schema.get("items"), (*key_path, 0))]
        return self._scalar(value, schema, key_path)

    def _scalar(self, scalar: Scalar, schema: Schema, key_path: KeyPath) -> Any:
        word, types = scalar.text.strip().lower(), schema.get("type", ())
        if "enum" in schema:
            return next((item for item in schema["enum"] if word in (str(item).lower(), f"{item}.0")), scalar.text)
        if "boolean" in types and word in _BOOLEANS:
            return _BOOLEANS[word]
        if "integer" in types and _INTEGER.fullmatch(word):
            return int(re.sub(r"[_,]|\.0", "", word))
        if "number" in types and _NUMBER.fullmatch(word):
            return int(word) if word.lstrip("+-").isdigit() else float(word)
        if "string" in types:
            self._reject_changed_meaning(scalar, key_path)
        return scalar.text

    def _reject_changed_meaning(self, scalar: Scalar, key_path: KeyPath) -> None:
        """Reject unquoted text that YAML reads as something other than what its author sees."""
        key = _key_of(key_path)
        kept = f'{key} would be "{shorten(scalar.text)}"'
        has_idle_anchor = scalar.anchor is not None and scalar.anchor not in self._document.aliases

        if scalar.comment and key in _MATCHED | _SENT | _RUN | _CITING_ISSUES:
            whole = scalar.text + re.split(r"\s#+\s", scalar.comment)[0].rstrip()
            advice = f"Write {_quoted(whole)}, or put a space after the # of a comment."
            self._document.reject(key_path, f"YAML reads ' #' as the start of a comment, so {kept}. {advice}")
        elif scalar.is_plain and has_idle_anchor and key in (_MATCHED | _SENT) - _RUN:
            advice = f"Write {_quoted(f'&{scalar.anchor} {scalar.text}')}, or remove the anchor."
            self._document.reject(key_path, f"YAML reads &{scalar.anchor} as an anchor, so {kept}. {advice}")
        elif scalar.is_plain and _CURLY_QUOTED.fullmatch(scalar.text) and key not in _SENT | _LABELS:
            advice = f"Write {_quoted(scalar.text[1:-1])}, or {_quoted(scalar.text)} if they belong to it."
            self._document.reject(key_path, f"YAML reads curly quotes as part of the text, so {kept}. {advice}")


def _key_of(key_path: KeyPath) -> str:
    """Return the schema's key for a value. The keys under `env` and `copy` are the user's, so those do not count."""
    keys = [step for step in key_path if isinstance(step, str)]
    if len(keys) == 5 and keys[0] == "eval" and keys[3] in ("env", "copy"):
        return keys[3]
    return keys[-1] if keys else ""


def _quoted(text: str) -> str:
    escaped = shorten(text, _MAX_SHOWN_CHARACTERS).replace("'", "''")
    return f"'{escaped}'"
