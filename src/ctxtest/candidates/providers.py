"""Which functions offer candidates for each finding."""

from collections.abc import Callable, Iterable
from importlib import import_module

from ctxtest.candidates.model import Candidate, Fault
from ctxtest.files import paths
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code

Provider = Callable[[Fault], Iterable[Candidate]]

PROVIDERS: dict[Code, tuple[str, ...]] = {
    Code.AGENT_WILL_NOT_START: ("settings.make_effective",),
    Code.IGNORED_SETTING: ("settings.make_effective",),
    Code.LINK_AS_TEXT: ("imports.restore_link",),
    Code.MISPLACED_FILE: ("moves.move_to_meant_path",),
    Code.SKIPPED_SKILL: ("moves.move_to_meant_path", "skills.repair_frontmatter", "skills.replace_linked_file"),
    Code.UNREADABLE_SURFACE: ("skills.repair_rule_frontmatter",),
    Code.SUBAGENT_CONTEXT: ("subagents.correct_names",),
    Code.RULE_ALWAYS_LOADS: ("rules.restore_scope", "imports.stop_importing_rule"),
    Code.DEAD_RULE_PATTERN: ("rules.correct_patterns",),
    Code.UNEXPANDED_IMPORT: ("imports.repair_import", "imports.deliver_without_import"),
    Code.SHADOWED_INSTRUCTIONS: ("layout.bring_instructions",),
    Code.EXTERNAL_IMPORT_APPROVAL: ("layout.avoid_approval",),
    Code.UNREAD_CONTEXT: (
        "settings.list_skills_folder",
        "layout.bring_unread",
        "rule_copies.copy_rule",
        "settings.list_instructions",
    ),
    Code.DUPLICATE_CONTEXT: ("layout.send_once",),
    Code.CODEX_INSTRUCTION_LIMIT: ("settings.raise_limit",),
}
"""In the order in which they are fixed: a file is repaired before it is shared, and limits are raised last."""


def load_provider(name: str) -> Provider:
    """Return the function `module.function` of this package. A check imports only the modules for its own warnings."""
    module, _, function = name.partition(".")
    provider: Provider = getattr(import_module(f"ctxtest.candidates.{module}"), function)
    return provider


def candidates_for(fault: Fault) -> list[Candidate]:
    """Return the candidates for a fault inside the root: the safe ones first, and of those the simplest."""
    if not paths.is_inside(fault.problem.place.path, fault.project.root):
        return []
    candidates: list[Candidate] = []
    for name in PROVIDERS.get(fault.problem.code, ()):
        try:
            candidates += load_provider(name)(fault)
        except (Unreadable, UnicodeEncodeError):  # A name that is not UTF-8 cannot be written into a text.
            continue
    return sorted(dict.fromkeys(candidates), key=lambda candidate: not candidate.is_safe)
