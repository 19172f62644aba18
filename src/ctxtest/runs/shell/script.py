"""What a script does, found by following it as the shell would, with its folder and variables."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tree_sitter import Node

from ctxtest.runs.events import PathUse
from ctxtest.runs.shell import wrappers
from ctxtest.runs.shell.programs import Files, files_of, guessed_files, is_read_only, shown_in_part
from ctxtest.runs.shell.syntax import Part, flatten, parse, reads_unseen, success_covers
from ctxtest.runs.shell.words import ANYTHING, NO_FOLDER, Word, expand, home_above, source, split, value_of

_MAX_SCRIPT_LENGTH = 500_000
_MAX_STEPS = 20_000
_CONDITIONAL = ("if_statement", "elif_clause", "else_clause", "while_statement", "case_statement", "case_item")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")


class TooComplex(Exception):
    """Nested loops multiply without bound."""


class Walk:
    """Collects what a script does. `sure` says throughout that the script's success vouches for the part at hand."""

    def __init__(self, cwd: str | None) -> None:
        self.commands: list[str] = []
        self.reads: list[PathUse] = []
        self.writes: list[PathUse] = []
        self.classes = {"shell"}
        self.is_read_only = True
        self.actions = 0
        """Programs run, but for `cd`, and files redirected."""
        self._folder = Word(cwd.replace("\\", "/")) if cwd else NO_FOLDER
        self._variables = {"HOME": home_above(self._folder.text)}
        self._steps = 0
        self._enter(self._folder)

    def script(self, text: str, sure: bool) -> None:
        root = parse(text) if len(text) <= _MAX_SCRIPT_LENGTH else None
        if root is not None:
            self._statements(root.children, sure and not root.has_error)
        if root is None or root.has_error:
            self.give_up()

    def give_up(self) -> None:
        """What cannot be followed may have read and written anything."""
        self.reads.append(ANYTHING.use(NO_FOLDER, is_certain=False))
        self.writes.append(ANYTHING.use(NO_FOLDER, is_certain=False))
        self.is_read_only = False

    def _statements(self, nodes: Iterable[Node], sure: bool) -> None:
        parts = flatten(nodes)
        for part, is_covered, is_unseen in zip(parts, success_covers(parts), reads_unseen(parts), strict=True):
            self._steps += 1
            if self._steps > _MAX_STEPS:
                raise TooComplex
            start = len(self.reads)
            self._part(part, sure and is_covered)
            if is_unseen:
                self.reads[start:] = [use._replace(is_certain=False) for use in self.reads[start:]]

    def _part(self, part: Part, sure: bool) -> None:
        node = part.node
        redirects = part.redirects + (node.children_by_field_name("redirect") if node.type == "command" else [])
        arguments = [word for redirect in redirects for word in self._redirect(redirect, sure)]
        if node.type == "command":
            self._command(node, arguments, "".join(map(self._stdin, redirects)), sure)
        elif node.type == "variable_assignment":
            self._assign(node, sure)
        elif node.type == "for_statement":
            self._loop(node, sure)
        elif node.type in _SUBSHELLS:
            self._subshell(node, sure)
        elif node.type in ("compound_statement", "do_group", "declaration_command"):
            self._statements(node.children, sure)
        elif node.type in (*_CONDITIONAL, "function_definition", "c_style_for_statement"):
            self._perhaps(node)
        elif node.type in ("negated_command", "ERROR"):
            self._statements(node.children, sure=False)
        elif node.type != "redirected_statement":
            self._substitutions(node, sure)

    def _perhaps(self, node: Node) -> None:
        folder, variables = self._folder, dict(self._variables)
        self._statements(node.children, sure=False)
        self._variables |= {name: ANYTHING for name, value in self._variables.items() if variables.get(name) != value}
        self._enter(folder if folder == self._folder else NO_FOLDER)

    def _subshell(self, node: Node, sure: bool) -> None:
        with self._own_scope():
            if redirect := node.child_by_field_name("redirect"):  # `$(<file)`
                self._redirect(redirect, sure)
            else:
                self._statements(node.children, sure)

    @contextmanager
    def _own_scope(self) -> Iterator[None]:
        folder, variables = self._folder, dict(self._variables)
        yield
        self._folder, self._variables = folder, variables

    def _substitutions(self, node: Node, sure: bool) -> None:
        if node.type in _SUBSHELLS:
            self._subshell(node, sure)
        else:
            for child in node.named_children:
                self._substitutions(child, sure)

    def _words(self, nodes: Iterable[Node], sure: bool) -> list[Word]:
        words = []
        for node in nodes:
            self._substitutions(node, sure)
            words += expand(node, self._variables)
        return words

    def _assign(self, node: Node, sure: bool) -> None:
        value = node.child_by_field_name("value")
        self._substitutions(node, sure)
        word = value_of(value, self._variables) if value else Word("")
        self._variables[source(node.children[0])] = ANYTHING if node.children[1].type == "+=" else word

    def _loop(self, node: Node, sure: bool) -> None:
        values = self._words(node.children_by_field_name("value"), sure)
        for value in values or [ANYTHING]:
            self._variables |= {source(name): value for name in node.children_by_field_name("variable")}
            self._statements(node.children_by_field_name("body"), sure)

    def _redirect(self, node: Node, sure: bool) -> list[Word]:
        """Returns the command's own arguments that stand after it, which the parser takes for more targets."""
        if node.type != "file_redirect":
            for child in node.children:
                if child.type == "heredoc_body" or node.type == "herestring_redirect":
                    self._substitutions(child, sure)
            return self._words(node.children_by_field_name("argument"), sure)
        words = self._words(node.children_by_field_name("destination"), sure)
        operator = next(child.type for child in node.children if not child.is_named)
        if words and not ("&" in operator[1:] and (words[0].text.isdigit() or operator.endswith("-"))):
            self.actions += not words[0].text.startswith("/dev/")
            self._note(Files(writes=words[:1]) if ">" in operator else Files(reads=words[:1]), sure)
        return words[1:]

    def _stdin(self, redirect: Node) -> str:
        if redirect.type == "herestring_redirect":
            return value_of(redirect.children[-1], self._variables).text
        return "".join(source(child) for child in redirect.children if child.type == "heredoc_body")

    def _command(self, node: Node, more: list[Word], stdin: str, sure: bool) -> None:
        for child in node.children:
            if child.type == "variable_assignment":
                self._substitutions(child, sure)
        nodes = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        words = self._words(nodes, sure)
        self.commands.append(" ".join([*map(source, nodes), *(word.text for word in more)]))
        self.run(words + more, stdin, sure)

    def run(self, words: list[Word], stdin: str, sure: bool) -> None:
        if not words:
            return
        name, arguments = wrappers.program_name(words[0]), words[1:]
        if script := wrappers.inline_script(words):
            self._inner_script(script, sure)
        elif name == "eval":
            self._inner_script(Word(" ".join(w.text for w in arguments), any(w.is_glob for w in arguments)), sure)
        elif name in wrappers.SHELLS and stdin and not split(arguments, "-o").operands:
            self._inner_script(Word(stdin), sure)
        elif wrapped := wrappers.unwrap(name, arguments):
            self._inner_command(wrapped, stdin, sure)
        elif name in ("cd", "pushd", "popd"):
            self._change_folder(name, split(arguments).operands)
        elif name in ("powershell", "pwsh", "cmd") or name == "*":
            self.give_up()
        else:
            self._program(name, arguments, stdin, sure)

    def _program(self, name: str, arguments: list[Word], stdin: str, sure: bool) -> None:
        self.actions += 1
        self.is_read_only &= is_read_only(name, arguments)
        self._note(files_of(name, arguments, stdin), sure)
        reads, writes = guessed_files(name, arguments, stdin)
        self.reads += self._guesses([*reads, *shown_in_part(name, arguments)])
        self.writes += [word.use(NO_FOLDER, is_certain=False) for word in writes]
        if name == "read":
            self._variables |= {word.text: ANYTHING for word in arguments}
        for wrapped in wrappers.run_by_find(arguments) if name == "find" else ():
            self._inner_command(wrapped, "", sure)

    def _inner_script(self, script: Word, sure: bool) -> None:
        with self._own_scope():
            self.script(script.text, sure and not script.is_glob)

    def _inner_command(self, wrapped: wrappers.Wrapped, stdin: str, sure: bool) -> None:
        with self._own_scope():
            if wrapped.folder:
                self._enter(wrapped.folder.under(self._folder))
            self.commands += [shlex.join(word.text for word in wrapped.words)] if wrapped.words else []
            self.run(wrapped.words, stdin, sure and wrapped.surely_runs)

    def _change_folder(self, name: str, operands: list[Word]) -> None:
        target = operands[0] if operands else self._variables["HOME"]
        if name == "popd" or target.text == "-":
            folder = self._variables.pop("OLDPWD", NO_FOLDER)
        else:
            folder = NO_FOLDER if target.text.startswith("*") else target.under(self._folder)
            self._variables["OLDPWD"] = self._folder
        self._enter(folder)

    def _enter(self, folder: Word) -> None:
        self._folder, self._variables["PWD"] = folder, folder if folder.text.startswith("/") else Word(".")

    def _note(self, files: Files, sure: bool) -> None:
        reads, writes = self._uses(files.reads, sure), self._uses(files.writes, sure)
        writes += self._uses(files.may_write, sure=False)
        self.reads += reads
        self.writes += writes
        self.is_read_only &= not writes
        self.classes.update(filter(None, ("read" if reads else None, "write" if writes else None, files.kind)))

    def _guesses(self, words: Iterable[Word]) -> list[PathUse]:
        """An uncertain glob never gives more than a maybe."""
        return [use._replace(is_glob=True) for use in self._uses(words, sure=False)]

    def _uses(self, words: Iterable[Word], sure: bool) -> list[PathUse]:
        files = (word for word in words if word.text not in ("", "-") and not word.text.startswith("/dev/"))
        return [word.use(self._folder, sure) for word in files]
