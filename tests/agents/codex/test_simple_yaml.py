import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxtest.agents.codex.simple_yaml import parse_simply
from ctxtest.agents.codex.yaml_tree import parse_fully

MARKS = [*"\"'#:[]{},&*!|>%@`-?\\ \té\xa0\x85\u2028\r", ": ", " #", "null", "---", "..."]
WORDS = st.lists(st.sampled_from(["word", "Two words", "1.5"] * 12 + MARKS), min_size=1, max_size=4).map("".join)
SCALARS = st.one_of(WORDS, WORDS.map('"{}"'.format), WORDS.map("'{}'".format))
KEYS = st.sampled_from(["name", "description", "metadata", "short-description", "null"])
INDENTS = st.sampled_from(["  "] * 8 + ["", " ", "    ", "\n  "])
PAIRS = st.builds("{}: {}".format, KEYS, SCALARS)


def nested(heads, lines):
    body = st.lists(st.builds("\n{}{}".format, INDENTS, lines), max_size=3).map("".join)
    return st.builds("{}:{}{}".format, KEYS, st.sampled_from(heads), body)


ENTRIES = st.one_of(
    PAIRS,
    nested([" |", " >", " |-", " >-", " word"], st.one_of(WORDS, PAIRS)),
    nested([""], PAIRS),
    nested([""], SCALARS.map("- {}".format)),
)


@settings(max_examples=400, deadline=None, database=None)
@given(st.lists(ENTRIES, min_size=1, max_size=3).map("\n".join))
def test_the_shortcut_declines_or_equals_the_full_parser(text):
    if (tree := parse_simply(text)) is not None:
        assert tree == parse_fully(text)


@pytest.mark.parametrize(
    "text",
    [
        "name: release\ndescription: Cut a release, then tag it.",
        'description: "Use when: shipping"\nmetadata:\n  owner: core',
        "description: >-\n  Two\n  lines\nallowed-tools:\n  - Read",
    ],
)
def test_usual_frontmatter_takes_the_shortcut(text):
    assert parse_simply(text) == parse_fully(text)
