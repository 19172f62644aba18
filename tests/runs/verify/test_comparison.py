import pytest

from ctxtest.graph import Cause, Graph, Kind, Node, Reason, Scope, State
from ctxtest.runs.agents.recipe import Piece, Role, Stage
from ctxtest.runs.verify.comparison import compare
from ctxtest.runs.verify.results import Outcome, Status, exit_code
from tests.support.cases import open_case

ONE, TWO = "Run the tests before each commit.", "Never edit a migration that has shipped."
A, B = Piece(ONE, "/case/repo/a.md"), Piece(TWO, "/case/repo/b.md")
CUT = A._replace(
    node=Node(A.path, Kind.INSTRUCTION, Scope.PROJECT, State.SENT, Reason(Cause.DISCOVERED, ""), lost_bytes=5)
)
SKILL = Piece("Ships.", "/case/repo/s/SKILL.md", "ship", Role.SKILL)
CASES = {
    "by path": ([A, B], [A, B._replace(text=f"\n{TWO}\n")], []),
    "joined": ([A, B], [Piece(f"{ONE}\n\n{TWO}")], []),
    "the same text twice": ([A, B._replace(text=ONE)], [Piece(f"{ONE}\n{ONE}")], []),
    "once where twice is predicted": ([A, B._replace(text=ONE)], [Piece(ONE)], [("not-sent", "b.md")]),
    "twice where once is predicted": ([A], [A, A], [("not-predicted", "a.md")]),
    "dropped": ([A, B], [B], [("not-sent", "a.md")]),
    "an unknown file": ([A], [A, B], [("not-predicted", "b.md")]),
    "text with no file": ([A], [Piece(f"{ONE}\n{TWO}")], [("not-predicted", None)]),
    "the text of another file": ([A], [B._replace(text=ONE)], [("not-sent", "a.md"), ("not-predicted", "b.md")]),
    "swapped": ([A, B], [B, A], [("order", "b.md")]),
    "swapped and joined": ([A, B], [Piece(TWO + ONE)], [("order", "b.md")]),
    "swapped in one folder": ([A._replace(shuffled="x"), B._replace(shuffled="x")], [B, A], []),
    "swapped across folders": ([A._replace(shuffled="x"), B._replace(shuffled="y")], [B, A], [("order", "b.md")]),
    "cut early": ([A], [A._replace(text=ONE[:9])], [("cut", "a.md")]),
    "cut early and joined": ([A, B], [Piece(f"{ONE}\n{TWO[:25]}")], [("cut", "b.md")]),
    "cut late": ([CUT], [Piece(ONE + " More")], [("cut", "a.md")]),
    "cut as predicted": ([CUT, B], [Piece(f"{ONE}\n\n{TWO}")], []),
    "changed": ([A], [A._replace(text=TWO)], [("text", "a.md")]),
    "a skill": ([SKILL], [SKILL._replace(path="")], []),
    "a skill is dropped": ([SKILL], [], [("not-sent", "s/SKILL.md")]),
    "a skill is added": ([], [SKILL._replace(path="")], [("not-predicted", None)]),
    "a skill loses its description": ([SKILL], [SKILL._replace(text="")], [("cut", "s/SKILL.md")]),
}


@pytest.mark.parametrize(("predicted", "sent", "expected"), CASES.values(), ids=CASES)
def test_differences(tmp_path, predicted, sent, expected):
    stage = Stage(*open_case({}, tmp_path), Graph(), str(tmp_path), "", "", {})
    differences = compare(stage, predicted, sent)
    assert [(difference.kind, difference.path) for difference in differences] == expected
    assert not any(word in repr(differences) for word in ("tests", "migration", "Ships"))


@pytest.mark.parametrize(
    ("statuses", "code"),
    [
        ("agrees not-installed", 0),
        ("agrees disagrees", 1),
        ("not-installed not-installed", 2),
        ("disagrees refused", 2),
        *((f"agrees {other}", 2) for other in ("refused", "will-not-start", "not-recorded", "unrecognised")),
    ],
)
def test_exit_codes(statuses, code):
    assert exit_code(tuple(Outcome("codex", Status(word), "1") for word in statuses.split())) == code
