"""`budget`: is the project's share of what is sent small enough?"""

from ctxtest.contract.absence import Explainer
from ctxtest.contract.model import Assertion
from ctxtest.contract.outcome import Outcome, Sighting, first_doubt, incomplete
from ctxtest.discovery.scenarios import Scenario
from ctxtest.discovery.view import is_projects, project_bytes
from ctxtest.graph import Place, State
from ctxtest.results.check import Status
from ctxtest.wording import series

BYTES_A_TOKEN = 4


def judge_budget(assertion: Assertion, explainer: Explainer, scenario: Scenario, *others: Scenario) -> Outcome:
    project, used, written = scenario.project, project_bytes(scenario), assertion.written
    if "max_bytes" in written:
        limit = written["max_bytes"]
        measure = f"The project sends {used:,} bytes, and the limit is {limit:,}"
    else:
        limit, tokens = written["max_tokens"] * BYTES_A_TOKEN, -(-used // BYTES_A_TOKEN)
        estimate = f"{tokens:,} tokens (an estimate: {used:,} bytes / {BYTES_A_TOKEN})"
        measure = f"The project sends {estimate}, and the limit is {written['max_tokens']:,}"
    own = [node for node in scenario.graph.nodes if is_projects(project, node)]
    largest = sorted((n for n in own if n.state is State.SENT and n.sent_bytes), key=lambda node: -node.sent_bytes)
    sightings = tuple(map(Sighting, largest))
    if used <= limit:
        doubt = first_doubt(own, scenario.graph.gaps)
        return (
            incomplete(measure, doubt, sightings) if doubt else Outcome(Status.PASS, (f"{measure}.",), None, sightings)
        )
    if doubt := first_doubt((), (gap for gap in scenario.graph.gaps if gap.removes)):
        return incomplete(measure, doubt, sightings)
    sizes = series([f"{project.display_path(node.path)} ({node.sent_bytes:,})" for node in largest])
    fix = f"Cut {used - limit:,} bytes from these files, or raise the limit."
    return Outcome(Status.FAIL, (f"{measure}.", f"The bytes are in {sizes}."), fix, sightings, Place(largest[0].path))
