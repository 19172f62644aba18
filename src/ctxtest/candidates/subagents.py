"""Candidates for a word in the frontmatter of a subagent or of a forked skill that the agent does not know."""

import re
from collections.abc import Iterator

from ctxtest.candidates import frontmatter
from ctxtest.candidates.model import Candidate, Fault
from ctxtest.candidates.text_edits import exact_text, text_edit, with_spans_replaced
from ctxtest.wording import series

_WORD = re.compile(r"""\([^()]*+\)|[^\s,()\[\]"']++""")
"""What stands in parentheses narrows a tool, and counts as one word so that it is left alone."""


def correct_names(fault: Fault) -> Iterator[Candidate]:
    """Yield the edit that writes each misspelt word of one field as the problem wants it.

    It is safe only if no letter changes, or if the word is a flag. Any other name is a guess at what was meant.
    """
    wanted = fault.problem.wanted
    if wanted is None:
        return
    real = fault.project.tree.resolve(wanted.path)
    old = exact_text(fault.project, real)
    field = frontmatter.fields_of(old).get(wanted.keys[0])
    if field is None:
        return
    if isinstance(wanted.value, tuple):
        meant = {_letters(word): word for word in wanted.value}
    else:
        meant = {_letters(wanted.old_item): str(wanted.value)}

    replacements = []
    changes = {}
    for item in frontmatter.items_of(field):
        for word in _WORD.finditer(item.written):
            new = meant.get(_letters(word[0]))
            if new and new != word[0] and wanted.old_item in ("", word[0]):
                replacements.append((item.start + word.start(), item.start + word.end(), new))
                changes[word[0]] = new
    if not changes:
        return
    listed = series([f"`{new}` for `{written}`" for written, new in changes.items()])
    title = f"In `{field.key}` of {fault.shown(real)}, write {listed}."
    is_safe = all(new == "true" or _letters(new) == _letters(written) for written, new in changes.items())
    yield Candidate(title, (text_edit(real, old, with_spans_replaced(old, replacements)),), is_safe)


def _letters(word: str) -> str:
    return re.sub(r"[/_-]", "", word).lower()
