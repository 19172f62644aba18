"""Tells a program's options from its operands."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.runs.shell.words import Word


class Arguments(NamedTuple):
    options: dict[str, Word]
    operands: list[Word]

    def has(self, names: str) -> bool:
        return self.value(names) is not None

    def value(self, names: str) -> Word | None:
        return next((self.options[name] for name in names.split() if name in self.options), None)


def split(words: Sequence[Word], valued: str = "", *, attached: str = "", stop: bool = False) -> Arguments:
    """`valued` options take a value, and `attached` ones only in the same word. With `stop`, an operand ends them."""
    found, rest, takes_value = Arguments({}, []), iter(words), valued.split()
    for word in rest:
        if word.text == "--":
            found.operands.extend(rest)
        elif word.text.startswith("--"):
            name, equals, value = word.text.partition("=")
            is_apart = name in takes_value and not equals
            found.options[name] = next(rest, Word("")) if is_apart else word._replace(text=value)
        elif word.text.startswith("-") and word.text != "-":
            for index, letter in enumerate(word.text[1:], 2):
                name, tail = f"-{letter}", word._replace(text=word.text[index : index + 4096])
                found.options[name] = next(rest, tail) if name in takes_value and not tail.text else tail
                if name in takes_value or name == attached:
                    break
        else:
            found.operands.extend([word, *rest] if stop else [word])
    return found
