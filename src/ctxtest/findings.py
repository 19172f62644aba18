"""The table of findings."""

from enum import StrEnum
from typing import NamedTuple


class Code(StrEnum):
    """The name of a kind of finding, as reports and `allow` entries write it."""

    CODEX_INSTRUCTION_LIMIT = "codex-instruction-limit"
    BROKEN_IMPORT = "broken-import"
    IMPORT_CYCLE = "import-cycle"
    CONDITIONAL_RULE = "conditional-rule"
    EXTERNAL_IMPORT_APPROVAL = "external-import-approval"
    UNEXPANDED_IMPORT = "unexpanded-import"
    SHADOWED_INSTRUCTIONS = "shadowed-instructions"
    SKIPPED_SKILL = "skipped-skill"
    SHADOWED_SKILL = "shadowed-skill"
    SKILL_LIST_LIMIT = "skill-list-limit"
    RULE_ALWAYS_LOADS = "rule-always-loads"
    DEAD_RULE_PATTERN = "dead-rule-pattern"
    MISPLACED_FILE = "misplaced-file"
    DANGLING_LINK = "dangling-link"
    LINK_AS_TEXT = "link-as-text"
    ROOT_BOUNDARY = "root-boundary"
    IGNORED_SETTING = "ignored-setting"
    AGENT_WILL_NOT_START = "agent-will-not-start"
    NEEDS_TRUST = "needs-trust"
    OUTSIDE_CONTEXT = "outside-context"
    UNMATCHED_PATTERN = "unmatched-pattern"
    UNREADABLE_SURFACE = "unreadable-surface"
    UNREADABLE_SKILL = "unreadable-skill"
    UNREAD_CONTEXT = "unread-context"
    DUPLICATE_CONTEXT = "duplicate-context"
    DAMAGED_FILE = "damaged-file"
    STRAY_CONTEXT = "stray-context"
    DEAD_LINK = "dead-link"
    SUBAGENT_CONTEXT = "subagent-context"
    COMPACTION_LIMIT = "compaction-limit"


class Severity(StrEnum):
    """How much a finding matters. A warning means that context is really lost or leaked."""

    WARNING = "warning"
    INFO = "info"


class Definition(NamedTuple):
    """What all findings of one code have in common."""

    severity: Severity
    """The default. A problem that is marked harmless is info whatever its code."""
    summary: str


FINDINGS = {
    Code.AGENT_WILL_NOT_START: Definition(
        Severity.WARNING, "A config file or a variable makes the agent exit before any request."
    ),
    Code.BROKEN_IMPORT: Definition(Severity.WARNING, "An import names a file that does not exist."),
    Code.CODEX_INSTRUCTION_LIMIT: Definition(Severity.WARNING, "Codex cuts the instruction files at its size limit."),
    Code.COMPACTION_LIMIT: Definition(Severity.INFO, "Compaction cuts a long skill that has been invoked."),
    Code.CONDITIONAL_RULE: Definition(Severity.INFO, "A rule loads only for matching files."),
    Code.DAMAGED_FILE: Definition(Severity.WARNING, "A file holds conflict markers, ciphertext or a pointer."),
    Code.DANGLING_LINK: Definition(Severity.WARNING, "A link in a place that an agent reads leads nowhere."),
    Code.DEAD_LINK: Definition(Severity.WARNING, "A relative Markdown link leads nowhere."),
    Code.DEAD_RULE_PATTERN: Definition(
        Severity.WARNING, "A pattern in the scope of a rule or a skill can match nothing."
    ),
    Code.DUPLICATE_CONTEXT: Definition(Severity.INFO, "The same text is sent twice."),
    Code.EXTERNAL_IMPORT_APPROVAL: Definition(
        Severity.WARNING, "An import from outside the start folder waits for approval."
    ),
    Code.IGNORED_SETTING: Definition(Severity.WARNING, "A setting that bears on context has no effect."),
    Code.IMPORT_CYCLE: Definition(Severity.INFO, "Files import each other."),
    Code.LINK_AS_TEXT: Definition(Severity.WARNING, "A link was checked out as a text file."),
    Code.MISPLACED_FILE: Definition(Severity.WARNING, "A file has a name or a place that the agent does not read."),
    Code.NEEDS_TRUST: Definition(Severity.INFO, "Project context takes effect only in a trusted project."),
    Code.OUTSIDE_CONTEXT: Definition(Severity.INFO, "The agent loads a file from above the root."),
    Code.ROOT_BOUNDARY: Definition(Severity.WARNING, "An inner repository hides the outer instructions and skills."),
    Code.RULE_ALWAYS_LOADS: Definition(Severity.WARNING, "The scope of a rule is ignored."),
    Code.SHADOWED_INSTRUCTIONS: Definition(Severity.WARNING, "One instruction file hides another."),
    Code.SHADOWED_SKILL: Definition(Severity.WARNING, "A skill of the same name hides this one."),
    Code.SKILL_LIST_LIMIT: Definition(Severity.WARNING, "The list of skills is over its budget."),
    Code.SKIPPED_SKILL: Definition(Severity.WARNING, "The agent rejects a skill or a subagent, or loses its fields."),
    Code.STRAY_CONTEXT: Definition(Severity.WARNING, "A file loads though nobody meant it, such as a backup."),
    Code.SUBAGENT_CONTEXT: Definition(Severity.WARNING, "A subagent does not get what its file asks for."),
    Code.UNEXPANDED_IMPORT: Definition(Severity.WARNING, "An import names a real file that stays out."),
    Code.UNMATCHED_PATTERN: Definition(Severity.INFO, "A pattern or an allow entry of the contract matches nothing."),
    Code.UNREAD_CONTEXT: Definition(Severity.WARNING, "An agent lacks instructions or skills that another gets."),
    Code.UNREADABLE_SKILL: Definition(Severity.WARNING, "A skill or a skills folder cannot be read."),
    Code.UNREADABLE_SURFACE: Definition(
        Severity.WARNING, "An instruction or config file cannot be read, or arrives garbled."
    ),
}
