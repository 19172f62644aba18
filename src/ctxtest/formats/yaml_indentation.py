"""Tabs and indentation as YAML 1.2 has them. ruamel.yaml is stricter on the first, and laxer on the second."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ctxtest.formats.yaml_tree import InvalidYaml, YamlSyntax


def _without_inner_tabs(text: str) -> str:
    """Return text for ruamel.yaml, which refuses tabs that YAML allows, and takes a NUL for the end."""
    if "\t" in text:
        lines = (line[:1] + line[1:].replace("\t", " ") if line.strip() else "" for line in text.split("\n"))
        text = "\n".join(lines)
    return text.replace("\0", " ")


class _OpenBlock(NamedTuple):
    """A list or mapping that has not ended yet."""

    column: int
    """Of the innermost block that is written without brackets."""
    in_brackets: bool


def check_indentation(stream: Sequence[Any], text: str) -> None:
    """Raise InvalidYaml if a tab indents a block, or a quoted or bracketed value goes on too far left."""
    from ruamel.yaml import events

    tabbed_lines = {index for index, line in enumerate(text.split("\n")) if line.lstrip(" ").startswith("\t")}
    parsed_text = _without_inner_tabs(text)
    blocks = [_OpenBlock(-1, in_brackets=False)]
    for event in stream:
        block = blocks[-1]
        if isinstance(event, events.CollectionStartEvent):
            if block.in_brackets or event.flow_style:
                blocks.append(_OpenBlock(block.column, in_brackets=True))
            elif event.start_mark.line in tabbed_lines:
                raise InvalidYaml(event.start_mark.line + 1)
            else:
                blocks.append(_OpenBlock(event.start_mark.column, in_brackets=False))
        elif isinstance(event, events.CollectionEndEvent):
            blocks.pop()
        elif isinstance(event, events.ScalarEvent) and _is_too_far_left(event, block, parsed_text):
            raise InvalidYaml(event.end_mark.line + 1)


def _is_too_far_left(scalar: Any, block: _OpenBlock, text: str) -> bool:
    if not block.in_brackets and scalar.style not in ("'", '"'):
        return False
    if block.in_brackets and scalar.start_mark.column <= block.column:
        return True
    later_lines = text[scalar.start_mark.index : scalar.end_mark.index].split("\n")[1:]
    return any(len(line) - len(line.lstrip(" ")) <= block.column for line in later_lines if line.strip())


STRICT_INDENTATION = YamlSyntax(_without_inner_tabs, check_indentation, allows_control_characters=True)
