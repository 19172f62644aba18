import itertools
import os
import random

import pytest

from ctxtest.files.git import Git
from ctxtest.formats.gitignore import gitignore_matcher
from tests.support.cases import git_init


def test_agrees_with_git(tmp_path):
    git_init(tmp_path)
    git = Git(str(tmp_path), {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull})
    routes = ["/".join(names) for depth in (1, 2, 3) for names in itertools.product(["a", "b", "ab.c"], repeat=depth)]
    globs = ["a", "b", "*", "**", "a*", "*.c", "*b*c", "?", "[!a]", "[a-b]*", "[[:alpha:]]", r"\a", "["]
    globs += ["*[ab]*?c", "?*b*.*", "*?*?*", "[[a]*", "[a&&b]"]
    chance = random.Random(0)

    def pattern():
        body = "/".join(chance.choices(globs, k=chance.randint(1, 3)))
        return chance.choice(["", "", "/", "!"]) + body + chance.choice(["", "", "/", " "])

    for _ in range(150):
        patterns = [pattern() for _ in range(chance.randint(1, 3))]
        (tmp_path / ".gitignore").write_text("\n".join(patterns))
        assert set(filter(gitignore_matcher(patterns), routes)) == git.ignored_among(routes), patterns


@pytest.mark.parametrize("pattern", ["a?b/*.md", "**/*.md", "a[!x]b"])
@pytest.mark.parametrize("odd", ["\n", "\udcff", "é"])
def test_any_character_can_be_in_a_name(pattern, odd):
    assert gitignore_matcher([pattern])(f"a{odd}b/x.md")


@pytest.mark.parametrize("pattern", ["", "#a", "a\\", "[a", "[z-a]", "/", "!"])
def test_an_invalid_pattern_matches_nothing(pattern):
    assert not any(map(gitignore_matcher([pattern]), ["a", "#a", "[a", "a\\", "m"]))


@pytest.mark.parametrize("pattern", ["*a" * 400 + "b", "*[a]" * 200 + "b", "**/a*/" * 100 + "b"])
def test_does_not_backtrack(pattern):
    assert not gitignore_matcher([pattern])("/".join(["a" * 250] * 120))


def test_claudes_dialect():
    matches = gitignore_matcher(["[!x].TS"], ignore_case=True, negated_classes=False)
    assert [matches(name) for name in ("X.ts", "!.ts", "y.ts")] == [True, True, False]
