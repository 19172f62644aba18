"""Reads `.context-evals.yml`, and the OpenAgentsControl test files that it includes."""
