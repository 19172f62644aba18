"""What `eval` shows: the plan of `--dry-run`, and progress as a bar on a terminal or a line for each run."""

import contextlib
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TextIO

from ctxtest.render.escaping import visible, without_commands
from ctxtest.render.page import Block, Closing, Heading, Line, Page, Table, Title, Tone, dotted
from ctxtest.runs.evaluation.plans import Plan
from ctxtest.runs.records import Row, RowStatus, Slot
from ctxtest.wording import count, series


def plan_page(plan: Plan) -> Page:
    """Return the page that `--dry-run` prints."""
    manifest, shard = plan.manifest, plan.metadata.shard
    slots = plan.pending(plan.earlier_rows)
    runs, variants = Counter((slot.case, slot.variant) for slot in slots), list(plan.matrix.variants)
    matrix = tuple((case.id, *(f"{runs[case.id, name]:,}" for name in variants)) for case in manifest.cases)
    commits = series(list(dict.fromkeys(case.commit[:12] for case in manifest.cases)))
    whole = f" of {len(manifest.slots):,}" if len(slots) < len(manifest.slots) else ""
    closing = dotted(count(len(slots), "run") + whole, count(manifest.trials, "trial"), shard and f"shard {shard}")
    return [
        Title("context-test eval", dotted(plan.spec.name, f"code from {commits}")),
        Heading("Agents"),
        *(Line(f"{agent.name}: {shlex.join(agent.command)}") for agent in manifest.agents),
        Heading("Variants"),
        *_variants(plan),
        Heading("Runs"),
        Table(("case", *variants), matrix),
        Closing(dotted(closing, "no agent was started"), Tone.PLAIN),
    ]


def _variants(plan: Plan) -> Iterator[Block]:
    for index, variant in enumerate(plan.manifest.variants):
        role = " (baseline)" if index == 0 else ""
        yield Line(f"{variant.name}{role}: {variant.description}")
        for found in plan.metadata.discoveries:
            if found.variant == variant.name:
                parts = series(found.sources) or "no instructions", count(len(found.skills), "skill")
                yield Line(f"  {found.agent} finds {dotted(*parts, count(found.bytes, 'byte'))}", Tone.QUIET)
    if shared := plan.metadata.shared_context:
        yield Line(f"All of them also get {series(shared, most=8)}.")


def slot_name(slot: Slot) -> str:
    """Return a run's place in the matrix as text."""
    return dotted(slot.case, slot.agent, slot.variant, f"trial {slot.trial}")


class _Score:
    def __init__(self, earlier: Sequence[Row], spent: float) -> None:
        self.done, self._spent = len(earlier), spent
        self._passed = sum(row.status is RowStatus.PASSED for row in earlier)

    def add(self, row: Row) -> None:
        self.done += 1
        if row.status is RowStatus.PASSED:
            self._passed += 1
        self._spent += row.cost_usd or 0

    def __str__(self) -> str:
        return dotted(f"{self._passed:,} passed", f"${self._spent:,.2f}" if self._spent else None)


@contextlib.contextmanager
def showing(
    stream: TextIO, total: int, earlier: Sequence[Row], spent: float, *, is_live: bool, color: bool
) -> Iterator[Callable[[Row], None]]:
    """Yield a function that shows one finished row, on a bar or as a line."""
    score = _Score(earlier, spent)

    def write_line(row: Row) -> None:
        score.add(row)
        # Runs that cost money go on when nobody reads this any more.
        with contextlib.suppress(OSError):
            stream.write(without_commands(f"[{score.done}/{total}] {_outcome(row)} (so far {score})") + "\n")
            stream.flush()

    with _bar(stream, total, score, color) if is_live else contextlib.nullcontext(write_line) as show:
        yield show


@contextlib.contextmanager
def _bar(stream: TextIO, total: int, score: _Score, color: bool) -> Iterator[Callable[[Row], None]]:
    from rich import progress
    from rich.console import Console

    console = Console(file=stream, force_terminal=True, no_color=not color, highlight=False, markup=False, emoji=False)
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), "{task.description}", progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=console, refresh_per_second=2, redirect_stdout=False) as bar:
        task = bar.add_task(str(score), total=total, completed=score.done)

        def advance(row: Row) -> None:
            score.add(row)
            bar.update(task, completed=score.done, description=str(score))
            if row.status is not RowStatus.PASSED:
                console.print(_outcome(row))

        yield advance


def _outcome(row: Row) -> str:
    return visible(f"{row.status}: {dotted(slot_name(row.slot), row.error)}")
