"""Whether the text of a file that an agent does not load reaches it all the same, as from a generated rule."""

import re

from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.skills import Rejected, split_frontmatter
from ctxtest.discovery.authored import authored_text
from ctxtest.discovery.comparing import INSTRUCTION_KINDS, Delivery, content_lines
from ctxtest.discovery.scenarios import Scenario
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Cause

_PATTERN = r"""[^\s"',\[\]]++"""


def arrives_another_way(scenario: Scenario, path: str) -> bool:
    """Return whether all the lines of a file are sent, or wait in a rule whose scope is as wide as the file's."""
    project = scenario.project
    lines, patterns = _lines_and_patterns(project, path)
    if not lines:
        return False
    if lines <= _sent_lines(project, scenario):
        return True
    for rule in _waiting_rules(project, scenario):
        rule_lines, rule_patterns = _lines_and_patterns(project, rule)
        if not lines <= rule_lines:
            continue
        if patterns and patterns <= rule_patterns:
            return True
        if not patterns and _arrives_in_folder(scenario, rule, paths.parent(path)):
            return True
    return False


@cached
def _sent_lines(project: Project, scenario: Scenario) -> frozenset[str]:
    sent = Delivery(project, scenario.graph.nodes).instructions
    return frozenset(line for node in sent for line in content_lines(project, node.text.text))


@cached
def _waiting_rules(project: Project, scenario: Scenario) -> list[str]:
    nodes = scenario.graph.nodes
    return [node.path for node in nodes if node.kind in INSTRUCTION_KINDS and node.reason.cause is Cause.NEEDS_TOUCH]


@cached
def _lines_and_patterns(project: Project, path: str) -> tuple[frozenset[str], frozenset[str]]:
    """Return the lines of a file's body, and the patterns in its frontmatter, under whatever key."""
    text = authored_text(project, path).text
    try:
        header, body = split_frontmatter(text)
    except Rejected:
        return frozenset(content_lines(project, text)), frozenset()
    patterns = frozenset(word for word in re.findall(_PATTERN, header) if "*" in word or "/" in word)
    return frozenset(content_lines(project, body.text)), patterns


def _arrives_in_folder(scenario: Scenario, rule: str, folder: str) -> bool:
    """Return whether a file of any name and depth in `folder` brings in the rule."""
    launch = Launch(scenario.project, scenario.launch.cwd, touching=[paths.join(folder, "any/file")])
    sent = Delivery(scenario.project, scenario.adapter.discover(launch).nodes).instructions
    return any(node.path == rule for node in sent)
