import pytest

from ctxtest.agents.codex.adapter import discover
from ctxtest.findings import Code
from ctxtest.graph import Cause, State

ROOT = "repo/.agents/skills"
USER = "home/.codex/config.toml"
SKILL = "---\nname: release\ndescription: Cut a release.\n---\nSteps.\n"
MANUAL = "policy:\n  allow_implicit_invocation: false\n"


def test_a_listed_skill_keeps_its_description_and_body_back(start):
    (node,) = discover(start({f"{ROOT}/a/SKILL.md": SKILL})).nodes
    assert (node.state, node.name, node.text.text, node.body.text) == (State.SENT, "release", "", SKILL)
    assert [omission[:2] for omission in node.omissions] == [(1, 4), (5, None)]


def test_a_listed_description_maps_to_its_line(start):
    (node,) = discover(start({f"{ROOT}/a/SKILL.md": SKILL, USER: "features.omit_skill_descriptions = false"})).nodes
    assert (node.text.text, node.text.line_at(0)) == ("Cut a release.", 3)


@pytest.mark.parametrize(
    ("policy", "state", "codes"),
    [
        (MANUAL, State.MANUAL, []),
        (MANUAL + "interface: text\n", State.SENT, [Code.IGNORED_SETTING]),
        ("allow_implicit_invocation: false\n", State.SENT, [Code.IGNORED_SETTING]),
    ],
)
def test_policies(start, policy, state, codes):
    graph = discover(start({f"{ROOT}/a/SKILL.md": SKILL, f"{ROOT}/a/agents/openai.yaml": policy}))
    assert (graph.nodes[0].state, [problem.code for problem in graph.problems]) == (state, codes)


@pytest.mark.parametrize(
    ("folder", "text", "fault"),
    [
        ("a", "\ufeff" + SKILL, "byte order mark"),
        ("a", "---\nname: a\n---\n", "no description"),
        ("a", '---\ndescription: "Use" it\n---\n', "not valid YAML"),
        ("a", "---\ndescription: x\n: y\n---\n", "no key before it"),
        ("1/2/3/4/5/6/7", SKILL, "more than 6 folders"),
    ],
)
def test_a_skipped_skill_names_its_fault(start, folder, text, fault):
    (problem,) = discover(start({f"{ROOT}/{folder}/SKILL.md": text})).problems
    assert (problem.code, problem.harmless) == (Code.SKIPPED_SKILL, False)
    assert fault in problem.message


def test_a_template_inside_a_skill_is_no_warning(start):
    (problem,) = discover(start({f"{ROOT}/a/SKILL.md": SKILL, f"{ROOT}/a/template/SKILL.md": "Fill in\n"})).problems
    assert problem.harmless


def test_a_second_path_loses_nothing(start):
    links = {f"{ROOT}/b/SKILL.md": "../a/SKILL.md", f"{ROOT}/self": ".", f"{ROOT}/gone": "nowhere"}
    graph = discover(start({f"{ROOT}/a/SKILL.md": SKILL}, symlinks=links))
    assert [node.reason.cause for node in graph.nodes] == [Cause.DISCOVERED, Cause.DANGLING_LINK, Cause.DUPLICATE]
    assert not graph.problems


def test_the_walk_ends_after_2000_folders(start):
    files = {f"{ROOT}/{name}/SKILL.md": SKILL for name in ("y", "z")}
    graph = discover(start(files, dirs=[f"{ROOT}/{number}" for number in range(1998)]))
    assert [node.state for node in graph.nodes] == [State.SENT, State.IGNORED]


def test_skills_squeezed_out_share_one_cause(start):
    files = {f"{ROOT}/{name}/SKILL.md": SKILL for name in "abc"}
    first, second = discover(start({**files, USER: "skills.max_context_tokens = 60"})).problems
    assert (first.code, first.shared) == (Code.SKILL_LIST_LIMIT, second.shared)
