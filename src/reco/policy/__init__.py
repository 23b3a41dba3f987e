"""The walking policy: what it is told, what it sees, and its file."""
