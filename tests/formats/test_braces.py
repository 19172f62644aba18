import pytest

from ctxtest.formats.braces import PatternTooLarge, expand_braces


def test_expands_nested_braces_and_keeps_escapes():
    assert expand_braces(r"\[a\].{js,t{s,sx}}") == [r"\[a\].js", r"\[a\].ts", r"\[a\].tsx"]


@pytest.mark.parametrize("pattern", ["a" * 1001, "{a,b}" * 10, "{a,b}" * 200, "{1..99999999999}"])
def test_refuses_what_is_past_the_limits(pattern):
    with pytest.raises(PatternTooLarge):
        expand_braces(pattern)


def test_accepts_what_is_at_the_limits():
    assert len(expand_braces("{0..9}" * 3)) == 1000
    assert expand_braces("a" * 1000) == ["a" * 1000]
