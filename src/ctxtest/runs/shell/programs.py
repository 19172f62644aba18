"""What well-known programs read and write, and which of them change nothing."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.runs.shell.words import ANYTHING, NO_FOLDER, Arguments, Word, split
from ctxtest.runs.shell.wrappers import found_by_find

_SEARCHES = frozenset({"rg", "grep", "egrep", "fgrep", "ag", "find", "fd", "ls", "tree"})
_READERS = {
    **dict.fromkeys(("cat", "less", "more"), ""),
    "bat": "-r --line-range -l --language --style",
    "head": "-n -c --lines --bytes",
    "tail": "-n -c -s --lines --bytes --pid",
    "nl": "-b -d -f -h -i -l -n -s -v -w",
    "tac": "-s",
}
"""Programs that show their files. In this table and the next two, each has the options that take a value."""
_WRITERS = {"tee": "", "unlink": "", "touch": "-d -r -t --date --reference", "truncate": "-s -r --size --reference"}
_FILTERS = {
    **dict.fromkeys(("source", ".", "jq", "yq", "strings", "xxd", "od", "hexdump"), ""),
    **dict.fromkeys(("rev", "paste", "comm", "zcat"), ""),
    "diff": "-U -C -x --exclude",
    "sort": "-k -t -o --output",
    "uniq": "-f -s -w",
    "base64": "-w",
    "cut": "-b -c -d -f",
}
_TEXT_SEARCHES = ("rg", "grep", "egrep", "fgrep", "ag")
_SEARCH_VALUES = "-e -f -m -A -B -C -g -t --regexp --file --glob --iglob --type --include --exclude --exclude-dir"
_SHOWS_NO_LINES = "-l -q -c --files --files-with-matches --files-without-match --quiet --count"
_REWRITING_OPTIONS = frozenset({"--write", "--fix", "--in-place", "--autocorrect"})
_FORMATTERS = (
    ("black",),
    ("isort",),
    ("rustfmt",),
    ("ruff", "format"),
    ("cargo", "fmt"),
    ("go", "fmt"),
    ("gofmt", "-w"),
    ("prettier", "-w"),
    ("clang-format", "-i"),
)
_SED_VALUES = "-e -f -l --expression --file"
_GIT_VALUES = "-C -c --git-dir --work-tree"


class Files(NamedTuple):
    """The files that one command reads, surely writes and may write."""

    reads: Sequence[Word] = ()
    writes: Sequence[Word] = ()
    may_write: Sequence[Word] = ()
    kind: str | None = None
    """A class that the reads and writes do not imply."""


def files_of(name: str, words: Sequence[Word], stdin: str) -> Files:
    """Return the files that the program `name` reads and writes with these arguments and this input."""
    if name in _READERS:
        return Files(reads=[word for word in split(words, _READERS[name]).operands if not word.text.startswith("+")])
    if name in _WRITERS:
        return Files(writes=split(words, _WRITERS[name]).operands)
    if name in ("apply_patch", "applypatch"):
        names = patched_files(words[0].text if words else stdin)
        return Files(writes=[Word(each) for each in names], may_write=[] if names else [ANYTHING], kind="edit")
    if name in _OTHERS:
        return _OTHERS[name](words)
    if name in _SEARCHES:
        return Files(kind="search")
    return Files(may_write=[ANYTHING] if _rewrites_files(name, words) else [])


def _rewrites_files(name: str, words: Sequence[Word]) -> bool:
    """Return whether this is a formatter, or a linter that was told to fix what it finds."""
    command = (name, *(word.text for word in words))
    if name in ("echo", "printf") or {"--check", "--check-only", "--diff", "--help", "--version"}.intersection(command):
        return False
    is_formatter = any(command[: len(start)] == start for start in _FORMATTERS)
    return is_formatter or bool(_REWRITING_OPTIONS.intersection(command))


def shown_in_part(name: str, words: Sequence[Word]) -> list[Word]:
    """Return the files that a program takes in, and may or may not show."""
    if name in _TEXT_SEARCHES:
        return _searched_files(words)
    if name not in _FILTERS:
        return []
    operands = split(words, _FILTERS[name]).operands
    if name in ("source", "."):
        return operands[:1]
    if name in ("jq", "yq"):
        return operands[1:]
    return operands


def _files_after_script(arguments: Arguments, script_options: str) -> list[Word]:
    """Return the operands except the first, which is the script or pattern unless one of these options gives it."""
    return arguments.operands if arguments.has(script_options) else arguments.operands[1:]


def _searched_files(words: Sequence[Word]) -> list[Word]:
    """Return the files whose lines a text search such as grep may show."""
    arguments = split(words, _SEARCH_VALUES)
    if arguments.has(_SHOWS_NO_LINES):
        return []
    places = _files_after_script(arguments, "-e -f --regexp --file")
    return [word for word in places if looks_like_file(word.text)]


def looks_like_file(path: str) -> bool:
    """Return whether the last name has a dot, as `a.md` and `.env` have, and `src` and `..` have not."""
    return "." in paths.name_of(path).rstrip(".")


def _sed(words: Sequence[Word]) -> Files:
    arguments = split([word for word in words if word.text], _SED_VALUES, attached="-i")  # macOS has `-i ''`.
    files = _files_after_script(arguments, "-e -f --expression --file")
    return Files(writes=files, kind="edit") if arguments.has("-i --in-place") else Files(reads=files)


def _awk(words: Sequence[Word]) -> Files:
    arguments = split(words, "-F -v -f -i", stop=True)
    files = [word for word in _files_after_script(arguments, "-f") if "=" not in word.text]
    return Files(writes=files, kind="edit") if arguments.value("-i") == Word("inplace") else Files(reads=files)


def _perl(words: Sequence[Word]) -> Files:
    arguments = split(words, "-e -E -I -M", attached="-i", stop=True)
    files = _files_after_script(arguments, "-e -E")
    return Files(writes=files, kind="edit") if arguments.has("-i") else Files()


def _remove(words: Sequence[Word]) -> Files:
    arguments = split(words)
    return Files(writes=arguments.operands, may_write=_below(arguments.operands) if arguments.has(_RECURSIVE) else [])


def _copy(words: Sequence[Word], *, moves: bool = False) -> Files:
    """Return the writes of `cp` and its like. With `moves`, the sources are written too."""
    arguments = split(words, "-t --target-directory -S --suffix -m")
    sources, sure, possible = _destinations(arguments)
    if moves:
        sure += sources
    if moves or arguments.has(_RECURSIVE):
        possible += _below(sure)
    return Files(writes=sure, may_write=possible)


def _destinations(arguments: Arguments) -> tuple[list[Word], list[Word], list[Word]]:
    """Return the sources, where they surely go, and where they go if the target turns out to be a folder."""
    folder = arguments.value("-t --target-directory")
    if folder:
        sources, target = arguments.operands, folder
    else:
        *sources, target = arguments.operands or [Word("")]
    inside = [each._replace(text=paths.name_of(each.text.rstrip("/"))).under(target) for each in sources]
    if folder or len(sources) != 1 or target.text.endswith(("/", ".")):
        return sources, inside, []
    return sources, [target], inside if _may_be_folder(target) else []


def _may_be_folder(word: Word) -> bool:
    """Return whether a path's last name has no extension."""
    return "." not in paths.name_of(word.text)[1:].rstrip(".")


def _below(words: Sequence[Word]) -> list[Word]:
    """Return a glob for the contents of each word that may be a folder."""
    return [ANYTHING.under(word) for word in words if _may_be_folder(word)]


def _find(words: Sequence[Word]) -> Files:
    return Files(may_write=found_by_find(words) if Word("-delete") in words else [], kind="search")


def _git(words: Sequence[Word]) -> Files:
    arguments = split(words, _GIT_VALUES, stop=True)
    command, *rest = arguments.operands or [Word("")]
    files = _git_command(command.text, rest)
    folder = arguments.value("-C") or NO_FOLDER
    return files._replace(
        writes=[word.under(folder) for word in files.writes],
        may_write=[word.under(folder) for word in files.may_write],
    )


def _git_command(command: str, words: list[Word]) -> Files:
    """Return the files of the work tree that one Git subcommand changes."""
    arguments = split(words, "-s --source")
    if command in ("rm", "mv") and not arguments.has("--cached -n --dry-run"):
        return _OTHERS[command](words)
    if command == "restore" and not arguments.has("--staged -S"):
        return Files(may_write=[*arguments.operands, *_below(arguments.operands)])
    if command == "checkout" and Word("--") in words:
        return _git_command("restore", words[words.index(Word("--")) :])
    if command == "checkout" and not arguments.has("-b -B"):  # A branch's name seldom has a dot.
        return _git_command("restore", [word for word in arguments.operands if "." in word.text])
    if command == "apply" and not arguments.has("--check --stat --cached"):
        return Files(may_write=[ANYTHING], kind="edit")
    if arguments.has("--hard") or (command == "clean" and not arguments.has("-n --dry-run")):
        return Files(may_write=[ANYTHING])
    return Files(kind="search" if command in ("grep", "ls-files") else None)


def _output_option(words: Sequence[Word], names: str) -> Files:
    """Return the write of a program that names its output file with one of these options."""
    target = split(words, names).value(names)
    return Files(writes=[target] if target else [])


_RECURSIVE = "-r -R -a --recursive --archive"
_OTHERS: dict[str, Callable[[Sequence[Word]], Files]] = {
    **dict.fromkeys(("sed", "gsed"), _sed),
    **dict.fromkeys(("awk", "gawk"), _awk),
    **dict.fromkeys(("cp", "ln", "install", "rsync"), _copy),
    **dict.fromkeys(("sort", "curl"), lambda words: _output_option(words, "-o --output")),
    "dd": lambda words: Files(writes=[word._replace(text=word.text[3:]) for word in words if word.text[:3] == "of="]),
    "find": _find,
    "git": _git,
    "mv": lambda words: _copy(words, moves=True),
    "patch": lambda words: Files() if Word("--dry-run") in words else Files(may_write=[ANYTHING], kind="edit"),
    "perl": _perl,
    "rm": _remove,
    "wget": lambda words: _output_option(words, "-O --output-document"),
}


_FILE = re.compile(r"^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)


def patched_files(patch: str) -> list[str]:
    """Return the files that the text of an `apply_patch` changes."""
    return list(dict.fromkeys(name.strip() for name in _FILE.findall(patch)))


_INTERPRETER = r"python[\d.]*|node|ruby|bun|deno"
_READS = r"\bopen\(|read_text|read_bytes|readFile|readTextFile|File\.read"
_WRITES = (
    r"""\bopen\([^\n]{0,200}["'](?:[wax][bt+]*|r[bt]?\+)["']|\b(?:write_text|write_bytes|shutil|fileinput|unlink)"""
    r"|(?:write|append|copy)(?:Text)?File|File\.(?:write|delete)|\b(?:os|fs)\.(?:remove|rename|replace|rm)"
)
_QUOTED_PATH = r"""["']([\w@/-]*[./][\w@./-]+)["']"""


def guessed_files(name: str, words: Sequence[Word], stdin: str) -> tuple[list[Word], list[Word]]:
    """Return what inline code, as in `python -c`, may read and may write. It is not parsed, so this is a guess."""
    if not re.fullmatch(_INTERPRETER, name):
        return [], []
    code = "\n".join([*(word.text for word in words), stdin])
    reads = []
    if re.search(_READS, code):
        named = dict.fromkeys(re.findall(_QUOTED_PATH, code))
        reads = [Word(path) for path in named] or [ANYTHING]
    writes = [ANYTHING] if re.search(_WRITES, code) else []
    return reads, writes


_HARMLESS = (
    ": [ ag basename cd cmp column comm cut df diff dirname du echo egrep exit false fgrep grep id jq ls md5sum od "
    "popd printenv printf ps pushd pwd read readlink realpath rev seq set sha256sum sleep stat test tr true type "
    "uname wc which whoami"
)
_ACTING_OPTIONS = {
    "date": "-s --set",
    "fd": "-x -X --exec --exec-batch",
    "file": "-C --compile",
    "rg": "--pre --hostname-bin",
    "sort": "-o --output --compress-program",
    "tree": "-o",
}
_FIND_ACTS = ("-delete", "-fprint", "-fprint0", "-fprintf", "-fls")
_GIT_LOOKS = "blame cat-file describe diff grep log ls-files ls-tree merge-base rev-list rev-parse shortlog show status"
_GIT_LISTINGS = "-a -r -v -vv -l --all --list --remotes --verbose --show-current"
_SED_ADDRESS = r"(?:\d+|\$|/[^/]*/)"
_SED_PRINTS = rf"\s*(?:{_SED_ADDRESS}(?:,\+?{_SED_ADDRESS})?)?\s*(?:[pdq=]|s/[^/]*/[^/]*/[gpI]*)?"


def is_read_only(name: str, words: Sequence[Word]) -> bool:
    """Return whether a command is known to change nothing. Any other is taken to act."""
    if name in _ACTING_OPTIONS:
        return not split(words).has(_ACTING_OPTIONS[name])
    match name:
        case "find":  # What `-exec` runs is judged by itself.
            return not any(word.text in _FIND_ACTS for word in words)
        case "git":
            return _git_only_looks(words)
        case "sed":
            return _sed_only_prints(words)
        case "awk":
            return not any(re.search(r"system|[|]|print.*>|^-[fi]", word.text, re.DOTALL) for word in words)
        case "uniq":
            return len(split(words, "-f -s -w").operands) < 2
    return name in _READERS or name in _HARMLESS.split()


def _git_only_looks(words: Sequence[Word]) -> bool:
    arguments = split(words, _GIT_VALUES, stop=True)
    command, *rest = [word.text for word in arguments.operands] or ["status"]
    if arguments.has("-c") or any(text.startswith(("--output", "--open-files", "-O")) for text in rest):
        return False
    if command in ("branch", "tag", "remote"):
        return set(rest) <= set(_GIT_LISTINGS.split())
    if command in ("stash", "worktree", "config"):
        return rest[:1] in (["list"], ["show"], ["--get"], ["--list"])
    return command in _GIT_LOOKS.split()


def _sed_only_prints(words: Sequence[Word]) -> bool:
    """Return whether sed only prints. A script can write files and run commands, so only the plainest count."""
    arguments = split(words, _SED_VALUES, attached="-i")
    scripts = [words[index + 1] for index, word in enumerate(words[:-1]) if word.text in ("-e", "-ne", "--expression")]
    if arguments.has("-i --in-place -f --file") or (arguments.has("-e --expression") and not scripts):
        return False
    steps = (step for script in scripts or arguments.operands[:1] for step in script.text.split(";"))
    return all(re.fullmatch(_SED_PRINTS, step.strip()) for step in steps)
