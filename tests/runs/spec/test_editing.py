import json
import re

import pytest

from ctxtest.runs.spec.editing import SECTIONS, ChangedOutside, EvalFile, Refused, fields_of
from ctxtest.runs.spec.loading import load_spec

SPEC = """\
# Top
version: 1
cases:
    # Before one
    -   id: one   # After the id
        prompt: |  # After the bar
            Fix #12.
            Then stop.
        validate:
            - make test  # After the test
            # Between
            - make lint
    -   {id: two, prompt: [Ask, Again], timeout: 007}

# Before eval
eval:
    variants:
        current:
        short: {remove: [docs/]}  # After short
    agents:
        bot:
            command: [bot, '--say', "a b"]
            # Last
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "evals.yml").write_text(SPEC)
    return tmp_path / "evals.yml"


def save(path, section, entry, /, **typed):
    file = EvalFile(str(path), path.name)
    file.save_entry(file.stamp, section, entry, typed)
    return load_spec(str(path))


def comments(text):
    return sorted(re.findall(r"# .*", text))


def test_a_form_that_is_saved_unchanged_changes_no_byte(path):
    for key, entries in EvalFile(str(path), "evals.yml").entries().items():
        for name, entry in entries.items():
            save(path, key, name, **{field.key: text for field, text in fields_of(SECTIONS[key], entry)})
    assert path.read_text() == SPEC


@pytest.mark.parametrize("opening, line_end", [("", "\n"), ("\ufeff", "\r\n")])
def test_an_edit_changes_only_its_own_line(path, opening, line_end):
    path.write_bytes((opening + SPEC.replace("\n", line_end)).encode())
    save(path, "cases", "one", id="first")
    assert path.read_bytes().decode() == opening + SPEC.replace("id: one", "id: first").replace("\n", line_end)


@pytest.mark.parametrize("is_json", [False, True])
@pytest.mark.parametrize(
    "prompt", ["null", "a: b # c", "One\n\n  two # three\n- four", "é😀 \x1b\u2028'\"\\", "[x], *y"]
)
def test_every_kind_of_edit_keeps_the_text_and_every_comment(path, prompt, is_json):
    if is_json:
        cases = [{"id": "one", "prompt": "x", "validate": ["x"]}, {"id": "two", "prompt": "y", "timeout": 7}]
        section = {"variants": {"current": {}, "short": {}}, "agents": {"bot": {"command": ["bot"]}}}
        path.write_text(json.dumps({"version": 1, "cases": cases, "eval": section}))
    before = comments(path.read_text())
    save(path, "cases", "one", id="one", prompt=prompt, validate="a && b\nc", tags="slow")
    save(path, "cases", "two", id="two", timeout="", checks="- {expect: used, read: a.md}")
    save(path, "cases", None, id="three", prompt=prompt)
    save(path, "variants", "current", name="now", copy="AGENTS.md=b.md")
    save(path, "agents", "bot", name="bot", command="bot 'x y'", env="A=b=c")
    spec = save(path, "settings", "", trials="3")

    one, two, three = spec.cases
    assert (one.prompts, three.prompts, one.settings.validate) == ((prompt,), (prompt,), ("a && b", "c"))
    assert (two.settings.timeout, len(two.checks), spec.eval.trials) == (600, 1, 3)
    assert [variant.name for variant in spec.eval.variants] == ["now", "short"]
    assert (spec.eval.agents[0].command, spec.eval.agents[0].env) == (("bot", "x y"), (("A", "b=c"),))
    for section, name in (("cases", "one"), ("cases", "three"), ("variants", "short"), ("agents", "bot")):
        file = EvalFile(str(path), path.name)
        file.remove_entry(file.stamp, section, name)
    assert [case.id for case in load_spec(str(path)).cases] == ["two"]
    assert comments(path.read_text()) == before


def test_a_first_variant_joins_the_default_ones(path):
    path.write_text("version: 1\n")
    spec = save(path, "variants", None, name="short", remove="docs/")
    assert [variant.name for variant in spec.eval.variants] == ["none", "current", "short"]
    assert spec.eval.variants[0].removes_all_context


@pytest.mark.parametrize("typed", [{"timeout": "soon"}, {"id": "two"}, {"prompt": " "}, {"checks": "- {expect: x}"}])
def test_an_error_is_at_its_field_and_nothing_is_saved(path, typed):
    with pytest.raises(Refused) as refusal:
        save(path, "cases", "one", **{"id": "one"} | typed)
    assert list(refusal.value.errors) == list(typed)
    assert path.read_text() == SPEC


def test_an_outside_edit_is_never_overwritten(path):
    opened = EvalFile(str(path), path.name)
    path.write_text(SPEC + "# Mine\n")
    for file in (opened, EvalFile(str(path), path.name)):
        with pytest.raises(ChangedOutside):
            file.save_entry(opened.stamp, "cases", "one", {"id": "first"})
    assert path.read_text() == SPEC + "# Mine\n"


def test_an_edit_that_would_reach_other_cases_through_an_anchor_is_refused(path):
    path.write_text("version: 1\ncases:\n- &a {id: a, prompt: x}\n- {<<: *a, id: b}\n")
    with pytest.raises(Refused, match="as an anchor does"):
        save(path, "cases", "a", id="a", prompt="y")
