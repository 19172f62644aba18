"""Loads contracts, and judges each kind of assertion against the graphs."""
