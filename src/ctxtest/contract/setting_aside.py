"""Which assertions of a contract are judged, and which `waive` or `if_exists` sets aside."""

from ctxtest.contract.entries import Assertion
from ctxtest.contract.model import Contract
from ctxtest.contract.patterns import PathPattern, some_matching_files, stems_of
from ctxtest.files.project import Project, cached


def judged_assertions(project: Project, contract: Contract) -> list[Assertion]:
    """Return the assertions that are neither waived nor left out."""
    waived = waived_ids(contract)
    return [each for each in contract.assertions if each.id not in waived and applies_to(project, each)]


def left_out_assertions(project: Project, contract: Contract) -> list[Assertion]:
    """Return the assertions whose `if_exists` matches no file. One that is also waived counts as waived."""
    waived = waived_ids(contract)
    return [each for each in contract.assertions if each.id not in waived and not applies_to(project, each)]


def waived_ids(contract: Contract) -> set[str]:
    """Return the ids that have a waiver which still counts."""
    return {waiver.id for waiver in contract.waivers if not waiver.has_expired}


def applies_to(project: Project, assertion: Assertion) -> bool:
    """Return whether the assertion has no `if_exists`, or one that matches a file."""
    return assertion.if_exists is None or _may_match_a_file(project, assertion.if_exists)


@cached
def _may_match_a_file(project: Project, pattern: PathPattern) -> bool:
    """Return whether `pattern` matches a file. A search that is too large to finish leaves nothing out."""
    from ctxtest.contract.matching_files import all_matching_files

    if some_matching_files(project, pattern):
        return True
    if stems_of(project, pattern) == {project.root}:
        return False
    # The folder that it names may be a link, as `.claude/skills` often is, and only this search follows links.
    return all_matching_files(project, pattern) != []
