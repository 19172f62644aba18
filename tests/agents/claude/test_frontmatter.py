import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxtest.agents.claude.frontmatter import parse_fields, split_frontmatter, strings_in
from ctxtest.agents.claude.yaml_values import parse_fully, parse_simple

WORDS = st.sampled_from([*"ab1 :#-'\"\\[],*é.?", "true", "null", "0x1F", "1e3", ": ", " #", "\t", "\xa0", "<<", "="])
LINES = st.tuples(st.sampled_from(["a: ", "b-c: ", "a:", "null: ", "- ", "  - ", ""]), st.lists(WORDS, max_size=3))


@settings(max_examples=600, deadline=None, database=None, derandomize=True)
@given(st.lists(LINES, min_size=1, max_size=3), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "k:\n"]))
def test_the_shortcut_equals_the_parser(lines, line_end, opening):
    text = opening + "".join(start + "".join(words) + line_end for start, words in lines)
    simple = parse_simple(text)
    assert simple is None or simple == parse_fully(text)


def test_the_shortcut_takes_usual_frontmatter():
    assert parse_simple('name: a\npaths:\n  - "*.ts"\n  - b\non: true\n') == {
        "name": "a",
        "paths": ["*.ts", "b"],
        "on": True,
    }


def test_the_split_knows_its_lines():
    split = split_frontmatter("\ufeff---\r\na: 1\r\n---\r\n\r\nBody")
    assert (split.header, split.body, split.closing_line, split.body_line) == ("a: 1\r\n", "Body", 3, 5)


def test_lost_fields_keep_their_lines():
    fields = parse_fields("name: a\ndescription: Use: this\n  and that\n")
    assert (fields.values, fields.lost, fields.error_line) == ({}, True, 3)
    assert fields.lines == {"name": (2, 2), "description": (3, 4)}


def test_an_alias_bomb_is_not_expanded():
    header = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(60))
    assert strings_in(parse_fields(header).values["a60"]) == ["x"]


@pytest.mark.parametrize(
    "header", ["a:\n " + "[" * 50_000, "- " * 50_000, 'a: "\\UFFFFFFFF"', "a: b\0\n c: d", "%YAML 1.9"]
)
def test_hard_yaml_loses_its_fields(header):
    assert parse_fields(header).lost


def test_a_huge_integer_is_a_number():
    assert parse_fields("a: " + "9" * 10_000).values == {"a": float("inf")}
