"""What `eval` knows of Cline."""

from ctxtest.runs.agents.experiment_rules import ExperimentRules

RULES = ExperimentRules(instruction_files=(r"\.clinerules", r"\.cline(rules|/rules)/[^/]+\.(md|markdown|txt)"))
