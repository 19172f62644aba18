"""Holds a verdict against the tracked files that this checkout does not show."""

from collections.abc import Callable, Sequence

from ctxtest.contract.outcome import Outcome
from ctxtest.files import paths
from ctxtest.files.checkout import WholeCheckout, whole_checkout
from ctxtest.files.project import Project
from ctxtest.results.states import Status
from ctxtest.wording import series


def is_left_out_of_checkout(project: Project, folder: str) -> bool:
    """Return whether only a whole checkout has `folder`."""
    if project.tree.is_folder(folder):
        return False
    whole = whole_checkout(project)
    return whole is not None and whole.project.tree.is_folder(folder)


def doubt_of_checkout(project: Project, status: Status, judge: Callable[[Project], Outcome]) -> Outcome | None:
    """Return UNKNOWN if a whole checkout may not give the verdict `status`."""
    whole = whole_checkout(project)
    if whole is None:
        return None
    outcome = judge(whole.project)
    if outcome.status is status:
        return None

    cited = [node.path for node, _ in outcome.sightings]
    if outcome.place:
        cited.append(outcome.place.path)
    real_paths = [whole.project.tree.resolve(path) for path in cited]
    submodules = [top for top in whole.empty_submodules if any(paths.is_inside(path, top) for path in real_paths)]
    if submodules or not (whole.left_out or whole.text_links):
        return _needs_submodules(project, submodules or whole.empty_submodules, outcome)
    lacks, commands = _what_is_hidden(project, whole)
    sentence = f"This is {status} here, but {outcome.status} in a whole checkout. This one {' and '.join(lacks)}."
    fix = outcome.fix if outcome.status is Status.FAIL else f"Run {', and '.join(commands)}."
    return Outcome(Status.UNKNOWN, (sentence, *outcome.sentences), fix, outcome.sightings, outcome.place)


def _needs_submodules(project: Project, submodules: Sequence[str], outcome: Outcome) -> Outcome:
    shown = series([project.display_path(top) for top in submodules])
    sentence = f"The agent is led into the submodule {shown}, whose files are not at hand."
    fix = "Run git submodule update --init --recursive, and check again. In CI, check out with submodules: recursive."
    return Outcome(Status.UNKNOWN, (sentence,), fix, place=outcome.place)


def _what_is_hidden(project: Project, whole: WholeCheckout) -> tuple[list[str], list[str]]:
    """Return the ways in which the checkout is not whole, and the command that ends each."""
    lacks = []
    commands = []
    if whole.left_out:
        lacks.append("is sparse")
        commands.append("git sparse-checkout disable")
    if whole.text_links:
        lacks.append(f"has links as text files ({series([project.display_path(path) for path in whole.text_links])})")
        commands.append("git config core.symlinks true before you check the links out anew")
    return lacks, commands
