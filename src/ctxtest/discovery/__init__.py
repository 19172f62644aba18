"""Runs the adapters under every open answer, and searches what they found. It knows no agent's rules."""
