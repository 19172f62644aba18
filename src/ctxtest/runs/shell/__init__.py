"""What a shell line reads, writes and runs, as far as its text tells."""

from ctxtest.runs.shell.effects import ShellEffects, analyze

__all__ = ["ShellEffects", "analyze"]
