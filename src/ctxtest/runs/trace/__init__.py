"""`context-test trace`: checks recorded transcripts against a spec."""
