"""What the rows of a run add up to, and the terminal, Markdown, JSON and CSV forms of that."""
