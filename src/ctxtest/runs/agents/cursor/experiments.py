"""What `eval` knows of Cursor."""

from ctxtest.runs.agents.experiment_rules import ExperimentRules

RULES = ExperimentRules(
    instruction_files=(r"\.cursor/rules/.+\.mdc", r"\.cursorrules"),
    guard_events=("pretooluse", "beforeshellexecution", "beforemcpexecution", "beforereadfile"),
)
