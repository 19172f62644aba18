"""Files that hold something other than their text: conflict markers, ciphertext or a pointer."""

import re

from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.markdown import fenced_blocks
from ctxtest.formats.text import decode_unicode
from ctxtest.graph import Place, Problem

_STAND_IN_SUBJECT = "stand-in"
_DECRYPT = "Decrypt it before an agent starts, or store it unencrypted."
_STAND_INS = (
    # How the file starts, what it then is, and the fix.
    (rb"\x00GITCRYPT\x00", "git-crypt ciphertext", "Run git-crypt unlock, or store it unencrypted."),
    (rb"age-encryption\.org/v1\r?\n|-----BEGIN AGE ENCRYPTED FILE-----", "age ciphertext", _DECRYPT),
    (rb"-----BEGIN PGP MESSAGE-----|(?:\x84.|\x85..)\x03|\x8c\x0d\x04", "PGP ciphertext", _DECRYPT),
    (rb"\$ANSIBLE_VAULT;\d", "Ansible Vault ciphertext", _DECRYPT),
    (rb"Salted__|U2FsdGVkX1", "OpenSSL ciphertext", _DECRYPT),
    (rb'\{\s*"data":\s*"ENC\[AES256_GCM,', "SOPS ciphertext", _DECRYPT),
    (
        rb"version https://git-lfs\.github\.com/spec/v1\r?\n",
        "a Git LFS pointer",
        "Run git lfs pull, or take the file out of LFS.",
    ),
    (rb"/annex/objects/\w+-", "a git-annex pointer", "Run git annex get, or take the file out of the annex."),
)
_STAND_IN = b"|".join(b"(%s)" % start for start, _, _ in _STAND_INS)
_FIRST_BYTES = (b"\x00", b"age-", b"-----", b"\x84", b"\x85", b"\x8c", b"$", b"Sal", b"U2F", b"{", b"version", b"/")
"""Each stand-in starts with one of these. Few other files do, and the pattern is costly to compile."""

# Prompts use the same signs for edits (`<<<<<<< SEARCH`) and for banners (`<<<<<<< NOTE >>>>>>>`).
_MARKER = r"(?:<{7}|>{7})(?: (?!SEARCH|REPLACE|ORIGINAL|UPDATED)[^<>]*)?|<{8,} HEAD"
_ABOUT_MERGING = r"(?i)conflict|merg(?:e|ing)|rebas(?:e|ing)|marker|resolv"


def damage(project: Project, path: str) -> Problem | None:
    """Return the problem of a damaged file, or None. It is placed at the real file, so links to it add no others."""
    return _damage(project, project.tree.resolve(path))


def stand_in(project: Project, path: str) -> Problem | None:
    """Return the problem of a file that holds ciphertext or a pointer in place of its text, or None."""
    problem = damage(project, path)
    return problem if problem and problem.subject == _STAND_IN_SUBJECT else None


@cached
def _damage(project: Project, path: str) -> Problem | None:
    try:
        content = project.tree.read(path)
    except Unreadable:
        return None
    start = re.match(_STAND_IN, content, re.DOTALL) if content.startswith(_FIRST_BYTES) else None
    if start and start.lastindex:
        _, what, fix = _STAND_INS[start.lastindex - 1]
        message = f"The file holds {what} in place of its text, so no agent gets that text."
        return Problem(Code.DAMAGED_FILE, Place(path), message, fix, subject=_STAND_IN_SUBJECT)
    if b"<<<<<<<" not in content and b">>>>>>>" not in content:
        return None
    line = _first_conflict_line(decode_unicode(content))
    if line is None:
        return None
    message = "The file holds the markers of a merge conflict. An agent gets both sides, or rejects the file."
    fix = "Keep the side that is right, and remove the markers."
    return Problem(Code.DAMAGED_FILE, Place(path, line), message, fix, subject="conflict")


def _first_conflict_line(text: str) -> int | None:
    """Return the line of the first conflict marker that is not shown as an example, or None."""
    markers = [number for number, line in enumerate(text.split("\n"), 1) if re.fullmatch(_MARKER, line.rstrip())]
    if not markers:
        return None
    # A merge can also conflict inside a code block. An example fills its block, or is in a text about merging.
    is_about_merging = re.search(_ABOUT_MERGING, text) is not None
    left = set(markers)
    for block in fenced_blocks(text):
        if is_about_merging or (block.start in left and block.stop - 1 in left):
            left.difference_update(block)
    return min(left, default=None)
