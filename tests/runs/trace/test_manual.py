import json
import re
import shutil

import pytest

from tests.conftest import CHECKOUT
from tests.support.cases import FIXTURES
from tests.support.docs import code_block

EXAMPLES = re.findall(r"(?ms)^```yaml\n(# On ([\w/-]+).*?)^```", (CHECKOUT / "docs/trace.md").read_text())


def report_on(workspace, spec, folder):
    shutil.copytree(
        FIXTURES / "transcripts" / folder, workspace.repo / "runs", ignore=shutil.ignore_patterns("stream*")
    )
    return json.loads(workspace.write({".context-evals.yml": spec}).run("trace", "runs", "--format", "json").stdout)


@pytest.mark.parametrize(("text", "folder"), EXAMPLES, ids=[folder for _, folder in EXAMPLES])
def test_an_example_gives_the_results_beside_it(workspace, text, folder):
    (transcript,) = report_on(workspace, f"version: 1\n{text}", folder)["transcripts"]
    assert [result["status"] for result in transcript["results"]] == re.findall(r"(?m)# ([A-Z]+)$", text)


def test_each_kind_of_check_has_an_example():
    kinds = {kind for text, _ in EXAMPLES for kind in re.findall(r"expect: (\w+)", text)}
    assert kinds == {"used", "unused", "order", "approval", "within"}


def test_the_first_spec(workspace):
    report = report_on(workspace, code_block("docs/trace.md", "no-secrets"), "claude")
    assert [(case["id"], case["status"]) for case in report["cases"]] == [
        ("fix-add", "PASS"),
        ("release-should-1", "PASS"),
        ("release-should-not-1", "PASS"),
    ]
