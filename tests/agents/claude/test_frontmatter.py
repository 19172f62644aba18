import pytest

from ctxtest.agents.claude.frontmatter import parse_fields, split_frontmatter, strings_in
from ctxtest.files.tree import Unreadable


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


@pytest.mark.parametrize("header", ["a:\n " + "[" * 50_000, "- " * 50_000, "a: b: c\n" * 6000], ids=len)
def test_yaml_past_our_limits_is_unreadable(header):
    with pytest.raises(Unreadable):
        parse_fields(header)


@pytest.mark.parametrize("header", ['a: "\\UFFFFFFFF"', "a: b\0\n c: d", "%YAML 1.9"])
def test_hard_yaml_loses_its_fields(header):
    assert parse_fields(header).lost


def test_a_huge_integer_is_a_number():
    assert parse_fields("a: " + "9" * 10_000).values == {"a": float("inf")}
