"""Plans fixes: lays each candidate over the project in memory, and keeps those that are proven to harm no agent."""
