"""Gives each scalar the type that the schema expects in its place, so that `"1"`, `Claude` and `1.50` all work."""

import re
from typing import Any

from ctxtest.documents.document import Document, Route, Scalar
from ctxtest.prose import shorten

Schema = dict[str, Any]

_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"[-+]?(?:[0-9]{1,18}|[0-9]{1,3}(?:[_,][0-9]{3}){1,5}|[0-9]\.0)")
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,18}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_CURLY_QUOTED = re.compile(r"(?s)[\u201c\u201e\u2018].*[\u201d\u201c\u2019]")


def assign_types(document: Document, schema: Schema) -> None:
    document.data = _Typist(document, schema).convert(document.data, schema, ())


def follow(schema: Any, root: Schema) -> Any:
    while isinstance(schema, dict) and "$ref" in schema:
        schema = root["definitions"][schema["$ref"].rpartition("/")[2]]
    return schema


class _Typist:
    def __init__(self, document: Document, root: Schema) -> None:
        self._document, self._root = document, root

    def convert(self, value: Any, schema: Any, route: Route) -> Any:
        schema = follow(schema, self._root)
        schema = schema if isinstance(schema, dict) else {}
        # `else` is the list form of a key that also takes a single value.
        takes_one = "else" in schema
        if takes_one:
            schema = follow(schema["then" if isinstance(value, dict) else "else"], self._root)
        if isinstance(value, dict):
            known, other = schema.get("properties", {}), schema.get("additionalProperties")
            return {key: self.convert(item, known.get(key, other), (*route, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.convert(item, schema.get("items"), (*route, index)) for index, item in enumerate(value)]
        if value is None or (value.is_plain and value.text in _NULLS):
            return None
        types = schema.get("type", ())
        if "array" in types and (takes_one or "string" in types):
            return [self.convert(value, schema.get("items"), (*route, 0))]
        return self._scalar(value, schema, route)

    def _scalar(self, scalar: Scalar, schema: Schema, route: Route) -> Any:
        word, types = scalar.text.strip().lower(), schema.get("type", ())
        if "enum" in schema:
            return next((item for item in schema["enum"] if word in (str(item).lower(), f"{item}.0")), scalar.text)
        if "boolean" in types and word in _BOOLEANS:
            return _BOOLEANS[word]
        if "integer" in types and _INTEGER.fullmatch(word):
            return int(re.sub(r"[_,]|\.0", "", word))
        if "number" in types and _NUMBER.fullmatch(word):
            return int(word) if word.lstrip("+-").isdigit() else float(word)
        if "string" in types and scalar.is_plain:
            self._warn_of_changed_meaning(scalar, route)
        return scalar.text

    def _warn_of_changed_meaning(self, scalar: Scalar, route: Route) -> None:
        key = next((step for step in reversed(route) if isinstance(step, str)), "")
        kept = f'{key} is "{shorten(scalar.text)}"'
        # A real comment usually has a space after its #, and often two before it.
        if re.match(r"\s+#[^\s#]" if key != "contains" else r" #|\s+#[^\s#]", scalar.rest_of_line):
            self._document.warn(route, f"YAML reads ' #' as the start of a comment, so {kept}. Put it in quotes.")
        elif _CURLY_QUOTED.fullmatch(scalar.text):
            self._document.warn(route, f"curly quotes are part of the text, so {kept}. Use straight quotes.")
        elif scalar.anchor and key == "contains":
            self._document.warn(route, f"YAML reads &{scalar.anchor} as an anchor, so {kept}. Put it in quotes.")
