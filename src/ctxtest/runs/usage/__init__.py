"""`usage`: which skills, subagents and context files saved sessions used."""
