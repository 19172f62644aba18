"""The table of findings."""

from enum import StrEnum


class Code(StrEnum):
    """The findings."""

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
