"""The desired state of each L3 policy."""
