"""The page of `fix`."""

from collections.abc import Iterator

from ctxtest.files.letter_case import fold
from ctxtest.render.page import (
    Block,
    Closing,
    Entry,
    Folding,
    Line,
    Page,
    Title,
    Tone,
    Verbatim,
    dotted,
    sections,
    tone_for,
)
from ctxtest.results.fix import Fix, FixPlan, Gained, Left
from ctxtest.wording import count, located, series


def fix_page(plan: FixPlan, folding: Folding, *, with_patch: bool = True) -> Page:
    """Return the report of `fix`: each edit, what each agent gains, and what is left."""
    title = Title("context-test fix", dotted(plan.project_root, None if plan.cwd == "." else f"from {plan.cwd}"))
    shows_patch = with_patch and plan.patch and not plan.applied
    body = sections(
        ("Edits" if plan.applied else "Edits to make", folding.fold([*map(_edit, plan.fixes)], 100)),
        ("Gains", (block for gained in plan.gains for block in _gains(gained, folding))),
        ("Left for you", folding.fold([_left(each, folding) for each in plan.left], 30)),
        ("Before you commit", _new_paths(plan, folding)),
        ("Patch", [Verbatim(plan.patch)] if shows_patch else []),
    )
    return [title, *body, _closing(plan)]


def _edit(fix: Fix) -> Entry:
    return Entry(
        fix.code, Tone.GOOD if fix.is_safe else Tone.WARY, dotted(fix.title, None if fix.is_safe else "unsafe")
    )


def _gains(gained: Gained, folding: Folding) -> Iterator[Block]:
    for noun, names in (("source", gained.sources), ("skill", gained.skills)):
        if names:
            yield Entry(gained.target, Tone.GOOD, f"{count(len(names), noun)}: {series(names, folding.most(3))}")


def _new_paths(plan: FixPlan, folding: Folding) -> list[Block]:
    """Return a reminder of the paths that `git commit -a` would leave out."""
    edits = [edit for fix in plan.fixes for edit in fix.edits if edit.action != "edit"]
    new = dict.fromkeys(edit.to if edit.action == "rename" and edit.to else edit.path for edit in edits)
    if not plan.applied or not new:
        return []
    lines: list[Block] = []
    in_case_alone = [edit.path for edit in edits if edit.action == "rename" and fold(edit.to or "") == fold(edit.path)]
    if in_case_alone:
        old = series(in_case_alone, folding.most(10))
        lines.append(Line(f"Run git rm --cached for {old}, or on macOS and Windows Git keeps the old name."))
    return [*lines, Line(f"Run git add for {series(list(new), folding.most(10))}.")]


def _left(left: Left, folding: Folding) -> Entry:
    finding = left.finding
    headline = dotted(finding.code, ", ".join(finding.targets), located(finding.path, finding.line))
    most = folding.most(3)
    lines = [finding.message, *left.reasons[:most]]
    if len(left.reasons) > most:
        lines.append(folding.rest(len(left.reasons) - most, "that were tried"))
    if left.needs_unsafe:
        lines.append("With --unsafe, fix also tries to move or edit its text.")
    elif not left.reasons:
        lines.append(f"This needs a person. {finding.fix}")
    return Entry(finding.severity, Tone.WARY, headline, tuple(lines))


def _closing(plan: FixPlan) -> Closing:
    if not plan.fixes and not plan.left:
        return Closing("Nothing to fix.", Tone.GOOD)
    made = f"{count(len(plan.fixes), 'edit')} {'made' if plan.applied or not plan.fixes else 'to make'}"
    agents = f"proven for {series([*plan.targets, *plan.protected_agents], most=8)}" if plan.fixes else None
    text = dotted(made, agents, f"{count(len(plan.left), 'finding')} left")
    return Closing(text, tone_for(has_failed=False, needs_attention=bool(plan.left)))
