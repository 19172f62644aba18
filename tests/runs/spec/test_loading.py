import json

import jsonschema
import pytest
from ruamel.yaml import YAML

from ctxtest.errors import ContextTestError
from ctxtest.resources import schema_text
from ctxtest.runs.spec.loading import load_spec
from ctxtest.runs.spec.model import AgentCommand, Settings, Trigger

WHOLE = """\
version: 1
checks:
  - {id: first, expect: order, first: [{read: a.md}, {skill: s}], then: {write: "src/**"}, when: {says: ^I will}}
  - {expect: unused, read: "docs/**", except: {read: docs/a.md}, unless: {user: anything}}
  - {expect: approval, for: {tool: shell, failed: false, by: main}, ask: may I, "yes": [si, oui]}
cases:
  - {id: plain, prompt: Hello, tags: quick, checks: [{expect: within, seconds: 1.5, tokens: 10}]}
  - {id: own, prompt: [Go, "Yes"], ref: v1, setup: [], validate: [a, b], timeout: 5, min_pass: 0}
triggers:
  research: {should: [compare], should_not: rename}
eval:
  agents:
    one: {command: [run, "{prompt}"], resume: [run, "{session}"], env: {A: b}}
  variants:
    before: {from: HEAD, remove: "*.md"}
    current:
    short: {copy: {./AGENTS.md: variants/short.md}}
  prompt_template: "{case}: {prompt}"
  setup: make
  validate: pytest
  min_pass: 0.8
  trials: 3
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "spec.yml").write_text(text)
        return load_spec(str(tmp_path / "spec.yml"), "spec.yml")

    return load


def errors_of(load, text):
    with pytest.raises(ContextTestError) as caught:
        load(text)
    return caught.value.messages


def test_an_editor_accepts_the_whole_spec():
    jsonschema.validate(YAML(typ="safe").load(WHOLE), json.loads(schema_text("evals")))


def test_checks(load):
    order, unused, approval = load(WHOLE).checks
    assert (order.first[0].read[0].text, order.first[1].skill, order.then[0].write[0].line) == ("a.md", ("s",), 3)
    assert order.when[0].says[0].search("Fine.\nI will look.")
    assert (unused.excepted[0].read[0].text, unused.unless[0].user[0].pattern) == ("docs/a.md", "anything")
    assert (approval.guarded[0].failed, approval.guarded[0].by, len(approval.yes)) == (False, "main", 2)


def test_cases_inherit_what_they_do_not_set(load):
    plain, own, should, should_not = load(WHOLE).cases
    assert (plain.settings, plain.tags) == (Settings("HEAD", ("make",), ("pytest",), 600, 0.8), ("quick",))
    assert plain.checks[0].limits == (("seconds", 1.5), ("tokens", 10))
    assert (own.prompts, own.settings) == (("Go", "Yes"), Settings("v1", (), ("a", "b"), 5, 0))
    assert (should.trigger, should.checks[0].expect, should.settings.validate) == (
        Trigger("research", True),
        "used",
        (),
    )
    assert (should_not.id, should_not.checks[0].expect) == ("research-should-not-1", "unused")


def test_eval(load):
    spec = load(WHOLE)
    before, current, short = spec.eval.variants
    assert spec.eval.agents == (AgentCommand("one", ("run", "{prompt}"), ("run", "{session}"), (("A", "b"),)),)
    assert (before.from_ref, before.remove[0].text, current.name) == ("HEAD", "*.md", "current")
    assert short.copy[0][:2] == ("AGENTS.md", "variants/short.md")
    assert spec.eval.first_prompt(spec.cases[0]._replace(prompts=("{case}",))) == "plain: {case}"
    assert (spec.eval.trials, spec.eval.jobs) == (3, 1)
    assert [(v.name, v.removes_all_context) for v in load("version: 1").eval.variants] == [
        ("none", True),
        ("current", False),
    ]


def test_made_up_ids_say_what_is_checked_and_differ(load):
    text = "version: 1\nchecks: [{max: 2, tool: [a, b], expect: used}, {expect: approval}, {expect: approval}]"
    assert [check.id for check in load(text).checks] == ["used tool a or b max 2", "approval", "approval (2)"]


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("{expect: used, says: '('}", "no regular expression"),
        ('{expect: unused, says: "\\bno"}', "Use single quotes"),
        ("{expect: unused, command: '[[:space:]]'}", "no classes"),
        ("{expect: used, read: '!a'}", "starts with !"),
        ("{expect: used}", "nothing here says what to match"),
        ("{expect: approval, when: {by: any}}", "nothing here says what to match"),
        ("{expect: used, tool: a, says: b}", "both tool and says"),
        ("{expect: used, tool: a, min: 0}", "cannot fail"),
        ("{expect: used, tool: a, max: 0}", "cannot pass"),
        ("{expect: unused, tool: a, by: main, except: {tool: a}}", "cannot fail"),
        ("{expect: within}", "no limit"),
        ("{expect: unused, tool: a, max: 1}", "max does not go with expect: unused"),
        ("{expect: approval, tool: a}", "tool does not go with expect: approval"),
        ("{expect: order, first: {tool: a}}", "lacks the key then"),
        ("{expect: order, first: {tool: a, raed: b}, then: {tool: b}}", "Did you mean read?"),
        ("{expect: order, first: a.md, then: {tool: b}}", "must be a set of key: value lines"),
        ("{expect: usde, tool: a}", "Did you mean used?"),
        ("{expect: used, tool: []}", "empty list"),
        ("{expect: used, tool: ' '}", "tool is empty"),
    ],
)
def test_a_bad_check_is_one_error_with_its_line(load, check, message):
    (error,) = errors_of(load, f"version: 1\nchecks:\n  - {check}\n")
    assert error.startswith("spec.yml:3: ")
    assert message in error


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cases: [{id: a, prompt: b}, {id: a, prompt: c}]", "already used at spec.yml:2"),
        ("cases: [{id: a}]", "lacks the key prompt"),
        ("cases: [{id: a, prompt: b, min_pass: 90}]", "1 or less"),
        ("checks: [&c {id: a, expect: approval}]\ncases: [{id: a, prompt: b, checks: [*c]}]", "already used on line 2"),
        ("triggers: {s: {}}", "has no prompt"),
        ("triggers: {s: {should: a b, should_not: a  b}}", "already on line 2"),
        ("include: none/*.yaml", "matches no file"),
        ("eval: {prompt_template: Go}", "lacks {prompt}"),
        ("eval: {prompt_template: '{prompt} {variant}'}", "cannot name the variant"),
        ("eval: {ref: --all}", "for an option"),
        ("eval: {agents: {a: {command: claude -p}}}", "must be a list"),
        ("eval: {variants: {a: {copy: {docs/../../a: b}}}}", "inside the project"),
    ],
)
def test_other_errors(load, text, message):
    (error,) = errors_of(load, f"version: 1\n{text}\n")
    assert message in error


def test_all_errors_come_at_once(load, tmp_path):
    (tmp_path / "a.yaml").write_text("id: a\n")
    (tmp_path / "b.yaml").write_text("id: [\n")
    errors = errors_of(load, "include: '*.yaml'\nchecks:\n- {expect: used, says: '('}\n- {expect: within}\n")
    assert [error.split(": ")[0] for error in errors[:4]] == ["spec.yml:1", "spec.yml:3", "spec.yml:4", "a.yaml:1"]
    assert errors[4].startswith("b.yaml:")


def mutations(value):
    yield from (None, "x", [], [[]], {"x": {}})
    if isinstance(value, dict):
        yield from (value | {key: new} for key in value for new in mutations(value[key]))
    elif isinstance(value, list):
        yield from ([new] for item in value for new in mutations(item))


@pytest.mark.slow
def test_a_value_of_the_wrong_type_is_an_error_with_a_line(load):
    refused = 0
    for data in mutations(YAML(typ="safe").load(WHOLE)):
        try:
            load(json.dumps(data))
        except ContextTestError as error:
            refused += 1
            assert all(message.startswith("spec.yml:1: ") for message in error.messages)
    assert refused > 200
