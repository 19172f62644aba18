from hypothesis import assume, given
from hypothesis import strategies as st

from ctxtest.agents.claude.markdown import find_mentions, is_plain_prose, parse_mentions

PIECES = [
    "@a.md",
    "@b/c",
    "See",
    "x",
    " ",
    "  ",
    "\t",
    "\n",
    "\n\n",
    "\n# A",
    " #",
    ".",
    "(",
    "&amp;",
    "~~",
    "!",
    "-",
    "\xa0",
    "@",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map(lambda pieces: "@z.md" + "".join(pieces)))
def test_the_shortcut_finds_what_the_parser_finds(text):
    assume(is_plain_prose(text))
    quick, parsed = (find(text, 1, lambda mention: True) for find in (find_mentions, parse_mentions))
    assert [(m.word, m.is_live, m.line) for m in quick] == [(m.word, m.is_live, m.line) for m in parsed]
