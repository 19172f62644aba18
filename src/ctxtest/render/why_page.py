"""The page of `why`."""

from ctxtest.render.entries import STATUS_TONES
from ctxtest.render.page import Block, Entry, Heading, Line, Page, Title, Tone, dotted, where_and_when
from ctxtest.results.states import Status
from ctxtest.results.why import Explanation, Why
from ctxtest.wording import located, shorten


def why_page(why: Why) -> Page:
    """Return the report of `why`."""
    subject = f'"{shorten(why.subject)}"' if why.kind == "text" else f"{why.kind} {why.subject}"
    page: Page = [Title("context-test why", dotted(subject, *where_and_when(why.cwd, why.subagent, why.compacted)))]
    for answer in why.targets:
        page += [Heading(answer.target), *_answer(answer)]
    if near := why.nearest_match:
        page += [Heading("Nearest match"), Line(f'{located(near.path, near.line)}: "{near.reason}"')]
    return page


def _answer(answer: Explanation) -> list[Block]:
    """Return one agent's verdict, the chain that leads to it, and what is lost."""
    fix = (f"Fix: {answer.fix}",) if answer.fix else ()
    blocks: list[Block] = [Entry(f"{answer.state}:", STATUS_TONES[answer.status], answer.explanation, fix)]
    if answer.status is Status.PASS or len(answer.chain) > 1:
        for number, step in enumerate(answer.chain, 1):
            lines = () if step.reason in answer.explanation else (step.reason,)
            blocks.append(Entry(f"{number}.", Tone.QUIET, located(step.path, step.line), lines, depth=1))
    return blocks + [
        Entry("not sent:", Tone.WARY, located(loss.path, loss.line), (loss.reason,)) for loss in answer.losses
    ]
