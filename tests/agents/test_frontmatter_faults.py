"""Frontmatter that its author sees and an agent does not."""

import pytest

from ctxtest.agents.kit.frontmatter_faults import line_cut_by_comment, unseen_header

FIELDS = "name: a\ndescription: Does it.\n"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("_" * 70 + "\n\n## name: a description: Does it.\n\nSteps.\n", "flattened"),
        ("_" * 70 + "\n\nname: a\ntools:\n\n- Read\n", "flattened"),
        ("---\n\n## name: a\n\ndescription: Does it.\n", "flattened"),
        (f"* * *\n\n{FIELDS}\n* * *\n", "flattened"),
        (f"<!--\nBuilt by a script.\n-->\n---\n{FIELDS}---\n", "very start"),
        (f"# Built by a script\n\n---\n{FIELDS}---\n", "very start"),
        (f"```markdown\n---\n{FIELDS}---\n```\n", "very start"),
        (f"----\n{FIELDS}----\n", "exactly"),
        (f"---\n{FIELDS}\nSteps.\n", "never closed"),
    ],
)
def test_a_header_that_agents_miss_is_named(text, fault):
    assert fault in unseen_header(text).fault


@pytest.mark.parametrize(
    "text",
    [f"---\n{FIELDS}---\n", f"# Format\n\n```\n---\n{FIELDS}---\n```\n", "___\n\n## Note: be brief\n", "A\n---\nB\n"],
)
def test_a_sound_header_an_example_and_prose_are_no_fault(text):
    assert unseen_header(text) is None


@pytest.mark.parametrize(
    ("written", "listed", "line"),
    [("Post to #ops now", "Post to", 3), ("Post to #ops", "Post to #ops", None), ("Post # why", "Post", None)],
)
def test_a_comment_counts_only_where_it_cuts_by_accident(written, listed, line):
    assert line_cut_by_comment(f"---\nname: a\ndescription: {written}\n---\n", listed) == line
