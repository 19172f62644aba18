import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxtest.files.tree import Unreadable
from ctxtest.formats.yaml_tree import InvalidYaml, YamlSyntax, parse_full_tree, parse_simple_tree
from ctxtest.formats.yaml_values import RepeatedKey, UnknownTag, YamlDialect, parse_yaml

VALUES = st.sampled_from(
    [
        *("", "a", "a b ", "a: b", "a:b", "a #b", "a#b", "a:", "true", "~", "1.5", ".x", "/a", "(a)", "é", "=", "<<"),
        *('"a"', '"a" ', "'a'", "'a''b'", '"a\\n"', '"a', '"a" b', "''", "[a]", "*a", "&a b", "!a b", "- a", "-a"),
        *("|", ">", "|-", ">-", "|+", "# a", "a, b", "a]", "...", "---"),
    ]
)
KEYS = st.sampled_from(["name: ", "name:", "b-c:  ", "d: ", "- ", "-  ", "", "null: "])
LINES = st.builds(lambda *parts: "".join(parts), st.sampled_from(["", "", "", " ", "  ", "  ", "    "]), KEYS, VALUES)
TEXTS = st.builds(
    lambda first, lines, end, last: end.join([first, *lines]) + last * end,
    st.sampled_from(["a:", "a: b", "a: |", "a: >", "a: >-"]),
    st.lists(LINES, max_size=3),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(0, 2),
)


@settings(max_examples=1500)
@given(TEXTS)
def test_the_shortcut_agrees_with_the_full_parser(text):
    simple = parse_simple_tree(text)
    assert simple is None or simple == parse_full_tree(text, YamlSyntax())


@pytest.mark.parametrize(
    "text",
    [
        "name: a\ndescription: Use it, when (a) fails.\n",
        'paths:\n  - "src/**"\n  - docs/*.md',
        "paths:\n- a\n- b\nname: c",
        "description: >-\n  One\n  two.\nmetadata:\n  short: a\n",
        "description: |\n  One\n  two.\n",
    ],
)
def test_ordinary_frontmatter_takes_the_shortcut(text):
    assert parse_simple_tree(text) == parse_full_tree(text, YamlSyntax())


def test_a_dialect_decides_on_repeated_keys_tags_and_merges():
    lenient = YamlDialect(RepeatedKey.LAST_WINS, UnknownTag.DROPPED, merges=True)
    assert parse_yaml("a: 1\na: !x 2\n<<: {b: c}", lenient).value == {"a": 2.0, "b": "c"}
    for text in ("a: 1\na: 2", "a: 1\nb: !x 2"):
        with pytest.raises(InvalidYaml) as caught:
            parse_yaml(text, YamlDialect())
        assert caught.value.line == 2


@pytest.mark.parametrize("text", ["a: " + "[" * 300 + "]" * 300, "a: [b]\nc: " + "d" * 300_000], ids=["deep", "long"])
def test_our_own_limit_is_not_the_agents_error(text):
    with pytest.raises(Unreadable):
        parse_yaml(text, YamlDialect())
