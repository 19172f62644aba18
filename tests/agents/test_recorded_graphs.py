"""Each adapter's graph against what the real agent sent. A file added to fixtures/conformance adds tests."""

import itertools
import re

import pytest

from ctxtest.agents import adapter_for
from ctxtest.agents.kit.adapter import Launch
from ctxtest.graph import Kind, State
from tests.support.cases import MARKER, READ_MARKER, load_cases, open_case, touched


def sent_markers(graph):
    """Each marker in order, with the node that carries it."""
    sent = [node for node in graph.nodes if node.state is State.SENT]
    return [(marker, node) for node in sent for marker in MARKER.findall(node.text.text)]


def skill_names(graph, state):
    return {n.name for n in graph.nodes if n.kind is Kind.SKILL and n.state is state and "zz-" in n.name.lower()}


def assert_same_order(predicted, recorded):
    """Order inside one rules folder is the file system's, so each such run is compared as a whole."""
    assert sorted(marker for marker, _ in predicted) == sorted(recorded)
    by_path = {node.path: node for _, node in predicted}

    def run_of(item):
        position, (_, node) = item
        for _ in by_path:
            node = by_path.get(node.imported_by.path, node) if node.imported_by else node
        folder = re.match(r".*?/rules/", node.path)
        return folder[0] if folder and node.kind is Kind.RULE else position

    remaining = iter(recorded)
    for _, run in itertools.groupby(enumerate(predicted), run_of):
        markers = sorted(marker for _, (marker, _) in run)
        assert markers == sorted(itertools.islice(remaining, len(markers)))


@pytest.mark.parametrize("case", load_cases(), ids=lambda case: f"{case['agent']}-{case['id']}")
def test_graph_equals_the_recording(case, tmp_path):
    project, cwd = open_case(case, tmp_path)
    adapter, observed = adapter_for(case["agent"]), case["observed"]
    start = adapter.discover(Launch(project, cwd))

    assert bool(start.refusal) == observed.get("refused", False)
    assert_same_order(sent_markers(start), observed.get("start", []))
    listed = skill_names(start, State.SENT)
    assert listed == {*observed.get("skills", []), *observed.get("name_only_skills", [])}
    if "manual_skills" in observed:
        assert skill_names(start, State.MANUAL) - listed == set(observed["manual_skills"])
    if "after_touch" not in observed:
        return

    after = adapter.discover(Launch(project, cwd, touching=touched(case)))
    added = {marker for marker, _ in sent_markers(after)} - set(observed["start"])
    assert added == set(observed["after_touch"]) - {READ_MARKER}
    assert skill_names(after, State.SENT) - listed == set(observed["skills_after_touch"])
