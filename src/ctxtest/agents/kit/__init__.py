"""What every adapter is built from: plain functions and small records. Nothing here knows an agent."""
