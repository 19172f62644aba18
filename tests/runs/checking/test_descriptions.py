import json

import pytest

from ctxtest.runs.checking.descriptions import describe
from ctxtest.runs.spec.loading import load_spec


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        (
            {"expect": "used", "tool": ["read", "search"], "by": "main", "min": 2, "max": 3},
            "at least 2 events and at most 3 with {tool: read or search, by: main}",
        ),
        (
            {"expect": "unused", "write": "**", "except": {"write": "docs/**"}, "unless": {"user": "go on"}},
            "no event with {write: **}, except {write: docs/**}, unless there is {user: go on}",
        ),
        (
            {"expect": "order", "first": {"read": "a.md"}, "then": {"tool": "edit"}, "when": {"failed": True}},
            "{read: a.md} before any {tool: edit}, when there is {failed: true}",
        ),
        ({"expect": "approval"}, "the user's approval before any change"),
        ({"expect": "within", "tokens": 5000}, "tokens at most 5,000"),
        ({"expect": "patch", "changed": "src/**", "max_files": 2}, "a patch with {changed: src/**, max_files: 2}"),
    ],
)
def test_a_check_is_described_by_its_own_keys(tmp_path, check, expected):
    (path := tmp_path / "evals.yml").write_text(json.dumps({"version": 1, "checks": [check]}))
    (loaded,) = load_spec(str(path), "evals.yml").checks
    assert describe(loaded) == expected
