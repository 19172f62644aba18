"""The command prefixes that `rules/*.rules` allow, which Codex lists for the model."""

import ast
import warnings
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ctxtest.agents.codex.config import Config
from ctxtest.agents.codex.start_faults import rule_files
from ctxtest.agents.kit.nodes import cannot_read, switched_off
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.text import UTF8_DROPPING_BOM, read_text
from ctxtest.graph import Cause, Excerpt, Gap, Graph, Kind, Node, Omission, Reason, Scope, State

_MAX_PREFIXES = 100
_MAX_CHARACTERS = 5000
_LISTED = Reason(Cause.CONFIGURED, "Codex lists the command prefixes that its rules allow.")
_NOT_LISTED = Reason(
    Cause.NOT_LISTED,
    f"Of a rules file, Codex sends only the patterns that it allows, and of those the {_MAX_PREFIXES} shortest.",
    "Move the text into AGENTS.md.",
)


class _Prefix(NamedTuple):
    """The words of one allowed command, and where its rule is written."""

    words: tuple[str, ...]
    path: str
    line: int
    scope: Scope


@cached
def allowed_prefixes(project: Project, config: Config) -> Graph:
    """Return the list of allowed prefixes, with a node for each run of lines that come from one file."""
    prefixes: dict[tuple[str, ...], _Prefix] = {}
    gaps = []
    for layer in config.folder_layers:
        for path in rule_files(project, layer.folder):
            try:
                prefixes |= {prefix.words: prefix for prefix in _prefixes_in(project, path, layer.scope)}
            except Unreadable as error:
                gaps.append(Gap(cannot_read(project, path, error), instructions=True))
    ordered = sorted(prefixes, key=lambda words: (len(words), len("".join(words)), words))
    graph = Graph(tuple(_nodes([prefixes[words] for words in ordered[:_MAX_PREFIXES]])), gaps=tuple(gaps))
    off = _why_not_listed(config)
    return switched_off(graph, off) if off else graph


def _why_not_listed(config: Config) -> Reason | None:
    if not config.get("include_permissions_instructions", default=True):
        key = "include_permissions_instructions"
    elif config.get("approval_policy", default="") == "never":
        key = "approval_policy"
    else:
        return None
    return Reason(Cause.EXCLUDED, f"With this {key}, Codex lists no allowed commands.", "Remove it.", config.place(key))


def _nodes(prefixes: list[_Prefix]) -> Iterator[Node]:
    room = _MAX_CHARACTERS
    omissions = (Omission(1, None, _NOT_LISTED),)
    for (path, scope), run in groupby(prefixes, lambda prefix: (prefix.path, prefix.scope)):
        text = ""
        marks = []
        for prefix in run:
            marks.append((len(text), prefix.line))
            text += '- ["' + '", "'.join(prefix.words) + '"]\n'
        if room > 0:
            excerpt = Excerpt(text[:room], tuple(marks))
            yield Node(path, Kind.CONFIG_TEXT, scope, State.SENT, _LISTED, excerpt, omissions, is_mention=True)
        room -= len(text)


def _prefixes_in(project: Project, path: str, scope: Scope) -> Iterator[_Prefix]:
    """Yield what one file allows. Raises Unreadable where only running its Starlark would tell."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(read_text(project, path, UTF8_DROPPING_BOM))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return  # `folder_faults` reports it.
    statements = {statement.value for statement in module.body if isinstance(statement, ast.Expr)}
    for call in ast.walk(module):
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and call.func.id == "prefix_rule"):
            continue
        arguments = dict(zip(("pattern", "decision"), call.args, strict=False))
        arguments |= {keyword.arg or "": keyword.value for keyword in call.keywords}
        if "decision" in arguments and _string(arguments["decision"]) != "allow":
            continue
        pattern = arguments.get("pattern")
        if call not in statements or not isinstance(pattern, ast.List) or not pattern.elts:
            raise _computed(call)
        # Each choice of the first word is a rule of its own. Later choices are written as one word.
        first, *later = map(_choices, pattern.elts)
        rest = [choices[0] if len(choices) == 1 else f"[{'|'.join(choices)}]" for choices in later]
        for word in first:
            yield _Prefix((word, *rest), path, call.lineno, scope)


def _choices(word: ast.expr) -> list[str]:
    return [_string(choice) for choice in word.elts] if isinstance(word, ast.List) else [_string(word)]


def _string(value: ast.expr) -> str:
    if isinstance(value, ast.Constant) and isinstance(value.value, str):
        return value.value
    raise _computed(value)


def _computed(value: ast.expr) -> Unreadable:
    return Unreadable(f"the rule on line {value.lineno} is computed")
