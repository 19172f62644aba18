"""A file that is not UTF-8 reaches the model garbled, which does not prove that a text stays out."""

import pytest

from ctxtest.agents import AGENTS
from ctxtest.analysis.request import Request, resolve_request
from ctxtest.discovery.scenarios import open_scenario
from ctxtest.discovery.text import garbled_doubt

GARBLED = [
    ("the secret", "utf-16"),
    ("the secret", "utf-16-be"),
    ("the secret", "utf-32"),
    ("café secret", "cp1252"),
    ("секрет", "cp1251"),
    ("秘密の鍵", "shift_jis"),
    ("秘密の鍵", "utf-16"),
]


def doubt(workspace, agent, content, needle):
    workspace.write({AGENTS[agent].instruction_file: content})
    resolved = resolve_request(Request(), workspace.host)
    return garbled_doubt(
        resolved.project, needle, open_scenario(resolved.project, agent, resolved.own_conditions).graph.nodes
    )


@pytest.mark.parametrize("agent", AGENTS)
def test_garbled_text_is_in_doubt(workspace, agent):
    for text, encoding in GARBLED:
        reason = doubt(workspace, agent, f"Keep {text} safe.\n".encode(encoding), text)
        assert reason.fix == "Save it as UTF-8."


@pytest.mark.parametrize(
    ("content", "needle"),
    [("Other.".encode("utf-16"), "the secret"), ("Café.".encode("cp1252"), "café secret"), ("A \ufffd.", "秘密")],
)
def test_text_that_cannot_be_there_is_not(workspace, content, needle):
    assert doubt(workspace, "codex", content, needle) is None


@pytest.mark.parametrize(("text", "encoding"), GARBLED)
def test_a_guard_does_not_pass_on_garbled_text(workspace, text, encoding):
    workspace.write({"AGENTS.md": f"Keep {text} safe.\n".encode(encoding)})
    assert workspace.status("codex", expect="unavailable", contains=text) == "UNKNOWN"
    assert workspace.status("codex", expect="unavailable", contains="something else") == "PASS"
