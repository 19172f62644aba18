"""Starts the real agent against a recorder, and compares what it sends with the prediction."""
