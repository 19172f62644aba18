"""The assertions that a run does not judge, as its report lists them."""

from collections.abc import Sequence

from ctxtest.contract.entries import Waiver
from ctxtest.contract.model import Contract
from ctxtest.contract.setting_aside import left_out_assertions
from ctxtest.files.project import Project
from ctxtest.results.verdicts import LeftOut, ListedWaiver, WaiverState


def listed_waivers(project: Project, contracts: Sequence[Contract]) -> tuple[ListedWaiver, ...]:
    """Return each waiver of `contracts` once, with what it does in this run."""
    in_use: set[Waiver] = set()
    for contract in contracts:
        ids = {assertion.id for assertion in contract.assertions}
        in_use.update(waiver for waiver in contract.waivers if waiver.id in ids)
    listed = []
    for waiver in dict.fromkeys(waiver for contract in contracts for waiver in contract.waivers):
        if waiver not in in_use:
            state = WaiverState.UNUSED
        elif waiver.has_expired:
            state = WaiverState.EXPIRED
        else:
            state = WaiverState.WAIVED
        path = project.display_path(waiver.contract_path)
        listed.append(ListedWaiver(waiver.id, state, waiver.reason, waiver.until, path, waiver.line))
    return tuple(dict.fromkeys(listed))


def listed_left_out(project: Project, contracts: Sequence[Contract]) -> tuple[LeftOut, ...]:
    """Return each assertion of `contracts` whose `if_exists` matches no file, once."""
    listed = [
        LeftOut(each.id, str(each.written["if_exists"]), project.display_path(each.contract_path), each.line)
        for contract in contracts
        for each in left_out_assertions(project, contract)
    ]
    return tuple(dict.fromkeys(listed))
