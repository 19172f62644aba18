"""What all transcript readers share, and the reader of our own format. Each agent's readers are in `runs.agents`."""
