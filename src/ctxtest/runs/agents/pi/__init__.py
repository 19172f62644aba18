"""How to start this agent, and how to read what it sends and writes."""
