"""The file formats and pattern languages that agents and contracts use. Nothing here knows an agent."""
