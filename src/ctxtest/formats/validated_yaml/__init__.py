"""Reads the YAML files that users write, and checks them against a schema."""
