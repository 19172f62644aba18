"""The files that a contract says a generator writes."""

from collections.abc import Callable
from typing import NamedTuple


class Outputs(NamedTuple):
    """What `generated` names. These files are the project's, although Git does not track them."""

    patterns: tuple[str, ...] = ()
    """As they are written."""
    files: frozenset[str] = frozenset()
    """The untracked files and links on the disk that match."""
    matches: Callable[[str], bool] = lambda path: False
    """Whether a path, which need not exist, is named."""


NO_OUTPUTS = Outputs()
