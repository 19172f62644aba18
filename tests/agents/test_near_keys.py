"""Which keys of a config count as near misses of a context key."""

import pytest

from ctxtest.agents.kit.near_keys import fix_for, near_keys

KEYS = ("context.fileName", "skills.disabled", "instructions", "project_doc_max_bytes")


@pytest.mark.parametrize(
    ("values", "written", "fix"),
    [
        ({"context": {"filename": "a"}}, "context.filename", "Rename it to fileName."),
        ({"context": {"file_names": "a"}}, "context.file_names", "Rename it to fileName."),
        ({"Context": {"fileName": "a"}}, "Context.fileName", "Write it as fileName inside context."),
        ({"context.fileName": "a"}, "context.fileName", "Write it as fileName inside context."),
        ({"fileName": "a"}, "fileName", "Write it as fileName inside context."),
        ({"skill": {"disabled": ["a"]}}, "skill.disabled", "Write it as disabled inside skills."),
        ({"instruction": ["a"]}, "instruction", "Rename it to instructions."),
        ({"intsructions": ["a"]}, "intsructions", "Rename it to instructions."),
        (
            {"ui": {"projectDocMaxBytes": 0}},
            "ui.projectDocMaxBytes",
            "Write it as project_doc_max_bytes at the top level.",
        ),
    ],
)
def test_a_near_key(values, written, fix):
    (near,) = near_keys(values, KEYS)
    assert (".".join(near.written), fix_for(near)) == (written, fix)


@pytest.mark.parametrize(
    "values",
    [
        {"context": {"fileName": "a"}},
        {"context": {"fileName": "a", "filename": "a"}},
        {"context": {"filename": []}},
        {"hooks": {"disabled": ["a"]}},
        {"skills": {"enabled": True}},
        {"env": {"FILE_NAME": "a"}},
        {"never": {"heard": "of"}},
    ],
)
def test_a_key_that_is_no_near_miss(values):
    assert near_keys(values, KEYS, others=["env"]) == []
