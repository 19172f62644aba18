"""Reads each agent's transcripts into the one event model. `opening` is the way in."""
