"""All that reads transcripts or starts an agent. The linter never imports it."""
