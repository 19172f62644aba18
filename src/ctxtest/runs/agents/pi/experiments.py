"""What `eval` knows of Pi."""

from ctxtest.runs.agents.experiment_rules import ExperimentRules, Settings, drop_keys


def _strip_settings(settings: Settings) -> None:
    """Remove the lists that bring skills. A map under `skills` is another agent's."""
    drop_keys(settings, [key for key in ("skills", "packages") if isinstance(settings.get(key), list)])


RULES = ExperimentRules(
    loading_flags=("--no-context-files", "--no-skills", "--skill", "--agent-dir", "--approve", "--no-approve"),
    instruction_files=(r"\.pi/(APPEND_)?SYSTEM\.md",),
    strip_settings=_strip_settings,
)
