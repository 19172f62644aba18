import fnmatch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxtest.formats.braces import PatternTooLarge
from ctxtest.formats.shell_globs import shell_matcher


@pytest.mark.parametrize(
    ("pattern", "matched", "missed"),
    [
        ("services/*", ["services/a", "services/.a"], ["services", "services/a/b", "Services/a"]),
        ("**", ["a", "a/b", "/a/b"], []),
        ("**/a", ["a", "x/y/a", "/a"], ["xa", "a/b"]),
        ("a/**", ["a", "a/b/c"], ["ab", "b/a"]),
        ("a/**/**/b", ["a/b", "a/x/y/b"], ["a/xb", "ab"]),
        ("/**/b", ["/b", "/a/b"], ["b"]),
        ("a**b", ["ab", "axb"], ["a/b"]),
        ("*/a", ["x/a"], ["/a"]),
        ("{a,b/{c,d}}/?", ["a/x", "b/d/x"], ["b/x", "a/xy"]),
        ("[a-c][!x][[:digit:]]", ["by1"], ["bx1", "dy1", "b/1"]),
        ("*/[id]", ["a/i", "a/[id]"], ["a/id"]),
        ("+(a|bc)d", ["ad", "abcad"], ["d"]),
        ("*(a)?(b)@(c|d)", ["c", "aabd"], ["bbc"]),
        ("x/!(a|b*)/y", ["x/c/y", "x/ab/y"], ["x/a/y", "x/bc/y", "x/c/d/y"]),
        ("app/(auth)", ["app/(auth)", "app/auth"], ["app/a"]),
        ("*(a|[b", ["x(a|[b"], ["a"]),
        ("\\*\\(?", ["*(a"], ["x(a"]),
    ],
)
def test_matches(pattern, matched, missed):
    assert [path for path in matched + missed if shell_matcher(pattern)(path)] == matched


@given(st.text("ab*?", max_size=8), st.text("ab", min_size=1, max_size=8))
def test_agrees_with_fnmatch_on_one_name(pattern, name):
    assert shell_matcher(pattern)(name) == fnmatch.fnmatchcase(name, pattern)


@given(st.text("a/*?[]()|!@+\\{},-^:", max_size=14), st.text("a/", max_size=6))
def test_any_pattern_gives_an_answer_and_matches_itself(pattern, path):
    matches = shell_matcher(pattern)
    assert matches(path) in (True, False)
    assert matches(pattern)


@pytest.mark.parametrize("pattern", ["*a" * 200 + "b", "+(a|aa)" * 40 + "b", "+(" * 20 + "a" + ")" * 20 + "b"])
def test_patterns_that_make_others_backtrack(pattern):
    assert not shell_matcher(pattern)("a" * 80)


@pytest.mark.parametrize("pattern", ["a" * 1001, "{a,b}" * 10, "(" * 400 + ")" * 400])
def test_limits(pattern):
    with pytest.raises(PatternTooLarge):
        shell_matcher(pattern)
