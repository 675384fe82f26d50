"""Answers questions about traffic, from the topology."""
