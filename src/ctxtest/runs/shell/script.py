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

MAX_SCRIPT_LENGTH = 500_000
_MAX_STEPS = 20_000
_CONDITIONAL = ("if_statement", "elif_clause", "else_clause", "while_statement", "case_statement", "case_item")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")


class TooComplex(Exception):
    """A script takes more than _MAX_STEPS to follow, as nested loops can."""


class Walk:
    """The commands, reads and writes of a script, collected while it is followed.

    Throughout, `sure` means that the part at hand has worked if the whole script succeeded.
    """

    def __init__(self, cwd: str | None) -> None:
        self.commands: list[str] = []
        self.reads: list[PathUse] = []
        self.writes: list[PathUse] = []
        self.classes = {"shell"}
        self.is_read_only = True
        self.actions = 0
        """The number of programs run, except `cd`, and of files redirected."""
        self._folder = Word(cwd.replace("\\", "/")) if cwd else NO_FOLDER
        self._variables = {"HOME": home_above(self._folder.text)}
        self._steps = 0
        self._enter(self._folder)

    def script(self, text: str, sure: bool) -> None:
        """Follow the text of a script."""
        root = parse(text) if len(text) <= MAX_SCRIPT_LENGTH else None
        if root is not None:
            self._statements(root.children, sure and not root.has_error)
        if root is None or root.has_error:
            self.give_up()

    def give_up(self) -> None:
        """Note that something cannot be followed, and so may have read and written any file."""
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
        """Follow a statement that may not run. A variable or folder that it changes is unknown afterwards."""
        folder, variables = self._folder, dict(self._variables)
        self._statements(node.children, sure=False)
        self._variables |= {name: ANYTHING for name, value in self._variables.items() if variables.get(name) != value}
        self._enter(folder if folder == self._folder else NO_FOLDER)

    def _subshell(self, node: Node, sure: bool) -> None:
        with self._own_scope():
            redirect = node.child_by_field_name("redirect")
            if redirect:  # `$(<file)`
                self._redirect(redirect, sure)
            else:
                self._statements(node.children, sure)

    @contextmanager
    def _own_scope(self) -> Iterator[None]:
        """Undo changes of folder and variables at the end of the block, as a subshell does."""
        folder, variables = self._folder, dict(self._variables)
        yield
        self._folder, self._variables = folder, variables

    def _substitutions(self, node: Node, sure: bool) -> None:
        """Follow each `$(...)` and `<(...)` within a node."""
        if node.type in _SUBSHELLS:
            self._subshell(node, sure)
        else:
            for child in node.named_children:
                self._substitutions(child, sure)

    def _words(self, nodes: Iterable[Node], sure: bool) -> list[Word]:
        """Return the words that these nodes expand to, after following their substitutions."""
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
        """Note a redirection's file, and return the command's own arguments that stand after it.

        The parser takes those for more targets.
        """
        if node.type != "file_redirect":
            for child in node.children:
                if child.type == "heredoc_body" or node.type == "herestring_redirect":
                    self._substitutions(child, sure)
            return self._words(node.children_by_field_name("argument"), sure)
        words = self._words(node.children_by_field_name("destination"), sure)
        operator = next(child.type for child in node.children if not child.is_named)
        if not words:
            return []
        # `2>&1` and `>&-` name a file descriptor, not a file.
        is_descriptor = "&" in operator[1:] and (words[0].text.isdigit() or operator.endswith("-"))
        if not is_descriptor:
            if not words[0].text.startswith("/dev/"):
                self.actions += 1
            self._note(Files(writes=words[:1]) if ">" in operator else Files(reads=words[:1]), sure)
        return words[1:]

    def _stdin(self, redirect: Node) -> str:
        """Return the text of a here-string or here-document, or "" for another redirection."""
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
        """Follow one command, whose words are already expanded."""
        if not words:
            return
        name, arguments = wrappers.program_name(words[0]), words[1:]
        script = wrappers.inline_script(words)
        if script:
            self._inner_script(script, sure)
        elif name == "eval":
            text = " ".join(word.text for word in arguments)
            self._inner_script(Word(text, is_glob=any(word.is_glob for word in arguments)), sure)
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
        """Note what a program does that is no shell, wrapper or `cd`."""
        self.actions += 1
        self.is_read_only &= is_read_only(name, arguments)
        self._note(files_of(name, arguments, stdin), sure)
        reads, writes = guessed_files(name, arguments, stdin)
        self.reads += self._guesses([*reads, *shown_in_part(name, arguments)])
        self.writes += [word.use(NO_FOLDER, is_certain=False) for word in writes]
        if name == "read":
            self._variables |= {word.text: ANYTHING for word in arguments}
        if name == "find":
            for wrapped in wrappers.run_by_find(arguments):
                self._inner_command(wrapped, "", sure)

    def _inner_script(self, script: Word, sure: bool) -> None:
        with self._own_scope():
            self.script(script.text, sure and not script.is_glob)

    def _inner_command(self, wrapped: wrappers.Wrapped, stdin: str, sure: bool) -> None:
        with self._own_scope():
            if wrapped.folder:
                self._enter(wrapped.folder.under(self._folder))
            if wrapped.words:
                self.commands.append(shlex.join(word.text for word in wrapped.words))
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
        """Make `folder` the working folder."""
        self._folder = folder
        self._variables["PWD"] = folder if folder.text.startswith("/") else Word(".")

    def _note(self, files: Files, sure: bool) -> None:
        reads, writes = self._uses(files.reads, sure), self._uses(files.writes, sure)
        writes += self._uses(files.may_write, sure=False)
        self.reads += reads
        self.writes += writes
        self.is_read_only &= not writes
        if reads:
            self.classes.add("read")
        if writes:
            self.classes.add("write")
        if files.kind:
            self.classes.add(files.kind)

    def _guesses(self, words: Iterable[Word]) -> list[PathUse]:
        """Return uses that can never match more than MAYBE, which is what an uncertain glob gives."""
        return [use._replace(is_glob=True) for use in self._uses(words, sure=False)]

    def _uses(self, words: Iterable[Word], sure: bool) -> list[PathUse]:
        """Return a use for each word that names a real file, and not a device or `-`."""
        files = (word for word in words if word.text not in ("", "-") and not word.text.startswith("/dev/"))
        return [word.use(self._folder, sure) for word in files]
