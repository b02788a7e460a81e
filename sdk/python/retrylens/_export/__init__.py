"""Gets spans out of the process, without ever making the agent wait."""
