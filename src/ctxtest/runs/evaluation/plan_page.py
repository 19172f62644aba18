"""What `--dry-run` prints."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from ctxtest.render.page import Block, Closing, Heading, Line, Page, Table, Title, Tone, dotted
from ctxtest.runs.evaluation.preparing import Prepared
from ctxtest.runs.evaluation.scheduler import pending
from ctxtest.runs.records import Row
from ctxtest.wording import count, series


def plan_page(prepared: Prepared, rows: Sequence[Row]) -> Page:
    manifest, shard, slots = prepared.manifest, prepared.metadata.shard, pending(prepared, rows)
    runs, variants = Counter((slot.case, slot.variant) for slot in slots), list(prepared.matrix.variants)
    matrix = tuple((case.id, *(f"{runs[case.id, name]:,}" for name in variants)) for case in manifest.cases)
    commits = series(list(dict.fromkeys(case.commit[:12] for case in manifest.cases)))
    whole = f" of {len(manifest.slots):,}" if len(slots) < len(manifest.slots) else ""
    closing = dotted(count(len(slots), "run") + whole, count(manifest.trials, "trial"), shard and f"shard {shard}")
    return [
        Title("context-test eval", dotted(prepared.spec.name, f"code from {commits}")),
        Heading("Agents"),
        *(Line(f"{agent.name}: {shlex.join(agent.command)}") for agent in manifest.agents),
        Heading("Variants"),
        *_variants(prepared),
        Heading("Runs"),
        Table(("case", *variants), matrix),
        Closing(dotted(closing, "no agent was started"), Tone.PLAIN),
    ]


def _variants(prepared: Prepared) -> Iterator[Block]:
    for index, variant in enumerate(prepared.manifest.variants):
        yield Line(f"{variant.name}{' (baseline)' * (index == 0)}: {variant.description}")
        for found in prepared.metadata.discoveries:
            if found.variant == variant.name:
                parts = series(found.sources) or "no instructions", count(len(found.skills), "skill")
                yield Line(f"  {found.agent} finds {dotted(*parts, count(found.bytes, 'byte'))}", Tone.QUIET)
    if shared := prepared.metadata.shared_context:
        yield Line(f"All of them also get {series(shared, most=8)}.")
