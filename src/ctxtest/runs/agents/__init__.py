"""What starts each agent and reads its transcripts. Its loading rules are in `ctxtest.agents`."""
