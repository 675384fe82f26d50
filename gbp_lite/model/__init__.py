"""The kinds of resource, their attributes and their validators. No I/O."""
