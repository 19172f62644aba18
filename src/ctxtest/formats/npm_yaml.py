"""YAML as the JavaScript package `yaml` reads it."""

from collections.abc import Sequence
from typing import Any

from ctxtest.formats.yaml_indentation import STRICT_INDENTATION, check_indentation
from ctxtest.formats.yaml_tree import InvalidYaml
from ctxtest.formats.yaml_values import DECIMAL, UnknownTag, YamlDialect


def _check_events(events: Sequence[Any], text: str) -> None:
    """Raise InvalidYaml for wrong indentation, and for a `#` straight after a closing quote."""
    check_indentation(events, text)
    for event in events:
        if getattr(event, "style", None) in ("'", '"') and text.startswith("#", event.end_mark.index):
            raise InvalidYaml(event.end_mark.line + 1, "a comment has no space before it")


NPM_YAML = YamlDialect(
    unknown_tag=UnknownTag.MAKES_TEXT,
    not_text=DECIMAL + r"|0x[\da-fA-F]++|0o[0-7]++|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)",
    syntax=STRICT_INDENTATION._replace(check_events=_check_events),
)
