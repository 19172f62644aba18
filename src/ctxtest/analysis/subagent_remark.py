"""The line that `why` adds when a subagent misses what the main conversation gets."""

from ctxtest.agents.kit.adapter import Moment
from ctxtest.contract.entries import Assertion
from ctxtest.contract.subjects import subject_of
from ctxtest.discovery.scenarios import Scenario, StartConditions, open_scenario
from ctxtest.graph import Kind, State
from ctxtest.wording import series

MAX_SUBAGENTS_TRIED = 50
"""Each costs a discovery of its own."""


def subagent_remark(main: Scenario, question: Assertion, conditions: StartConditions) -> tuple[str, ...]:
    """Return a sentence on the subagents that start without the subject of `question`, if there are any."""
    subject = subject_of(main.project, question)
    sent = [node for node in main.graph.nodes if node.state is State.SENT]
    if not main.agent.knows_subagents or not any(subject.find(node) for node in sent if node.kind is not Kind.SUBAGENT):
        return ()
    listed = [node.name for node in sent if node.kind is Kind.SUBAGENT]
    names = [name for name in dict.fromkeys([main.agent.subagent_with_less, *listed]) if name]
    missing = []
    for name in names[:MAX_SUBAGENTS_TRIED]:
        graph = open_scenario(main.project, main.agent.id, conditions._replace(moment=Moment(name))).graph
        may_arrive = (node for node in graph.nodes if node.state in (State.SENT, State.CONDITIONAL))
        is_known = not graph.refusal and not any(gap.removes for gap in graph.gaps)
        if is_known and not any(subject.find(node) for node in may_arrive):
            missing.append(name)
    sentences = []
    if len(missing) == 1:
        sentences.append(f"The subagent {missing[0]} does not get it: see `--subagent {missing[0]}`.")
    elif missing:
        sentences.append(f"The subagents {series(missing)} do not get it: see `--subagent {missing[0]}`.")
    if len(names) > MAX_SUBAGENTS_TRIED:
        sentences.append(f"Only {MAX_SUBAGENTS_TRIED} of {len(names):,} subagents were tried.")
    return tuple(sentences)
