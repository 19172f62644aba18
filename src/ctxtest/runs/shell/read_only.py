"""Commands that are known to change nothing. Any other is taken to act."""

import re
from collections.abc import Sequence

from ctxtest.runs.shell.programs import GIT_VALUES, READERS, SED_VALUES
from ctxtest.runs.shell.words import Word, split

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
    return name in READERS or name in _HARMLESS.split()


def _git_only_looks(words: Sequence[Word]) -> bool:
    arguments = split(words, GIT_VALUES, stop=True)
    command, *rest = [word.text for word in arguments.operands] or ["status"]
    if arguments.has("-c") or any(text.startswith(("--output", "--open-files", "-O")) for text in rest):
        return False
    if command in ("branch", "tag", "remote"):
        return set(rest) <= set(_GIT_LISTINGS.split())
    if command in ("stash", "worktree", "config"):
        return rest[:1] in (["list"], ["show"], ["--get"], ["--list"])
    return command in _GIT_LOOKS.split()


def _sed_only_prints(words: Sequence[Word]) -> bool:
    """A sed script can write files and run commands, so only the plainest count."""
    arguments = split(words, SED_VALUES, attached="-i")
    scripts = [words[index + 1] for index, word in enumerate(words[:-1]) if word.text in ("-e", "-ne", "--expression")]
    if arguments.has("-i --in-place -f --file") or (arguments.has("-e --expression") and not scripts):
        return False
    steps = (step for script in scripts or arguments.operands[:1] for step in script.text.split(";"))
    return all(re.fullmatch(_SED_PRINTS, step.strip()) for step in steps)
