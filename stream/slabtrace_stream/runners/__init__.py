"""The server's processes: the local and cluster runners, and the event relay."""
