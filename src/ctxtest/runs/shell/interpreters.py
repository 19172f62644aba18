"""Code given inline, as in `python -c`. It is not parsed, so what it touches is a guess."""

import re
from collections.abc import Sequence

from ctxtest.runs.shell.words import ANYTHING, Word

_INTERPRETER = r"python[\d.]*|node|ruby|bun|deno"
_READS = r"\bopen\(|read_text|read_bytes|readFile|readTextFile|File\.read"
_WRITES = (
    r"""\bopen\([^\n]{0,200}["'](?:[wax][bt+]*|r[bt]?\+)["']|\b(?:write_text|write_bytes|shutil|fileinput|unlink)"""
    r"|(?:write|append|copy)(?:Text)?File|File\.(?:write|delete)|\b(?:os|fs)\.(?:remove|rename|replace|rm)"
)
_QUOTED_PATH = r"""["']([\w@/-]*[./][\w@./-]+)["']"""


def guessed_files(name: str, words: Sequence[Word], stdin: str) -> tuple[list[Word], list[Word]]:
    """What it may read, and what it may write."""
    if not re.fullmatch(_INTERPRETER, name):
        return [], []
    code = "\n".join([*(word.text for word in words), stdin])
    named = [Word(path) for path in dict.fromkeys(re.findall(_QUOTED_PATH, code))]
    return (named or [ANYTHING]) if re.search(_READS, code) else [], [ANYTHING] if re.search(_WRITES, code) else []
