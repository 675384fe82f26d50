"""Builds a policy in private namespaces, and tests it with real packets."""
