"""The room for the host's own namespace: the way out, and published ports."""
