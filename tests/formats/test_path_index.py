import random

from ctxtest.formats.gitignore import gitignore_matcher
from ctxtest.formats.path_index import PathIndex


def test_a_pattern_is_tried_only_on_paths_with_its_rarest_part():
    index = PathIndex(f"src/Area{number}x/main.py" for number in range(100))
    assert list(index.candidates("src/area7x/**/*.py")) == ["src/area7x/main.py"]


def test_no_match_is_lost():
    chance = random.Random(1)
    names = ["a", "B", "ab", "a b", "[a]", "a*", "b.a"]
    paths = ["/".join(chance.choices(names, k=chance.randint(1, 3))) for _ in range(60)]
    index = PathIndex(paths)
    pieces = ["a", "b", "A", ".", " ", "/", "*", "**", "?", "[ab]", "[", "]", "\\", "\\*", "[[:alpha:]]"]
    for _ in range(600):
        pattern = "".join(chance.choices(pieces, k=chance.randint(1, 4)))
        matches = gitignore_matcher([pattern], ignore_case=True, negated_classes=False)
        assert {path.lower() for path in paths if matches(path)} <= set(index.candidates(pattern)), pattern
