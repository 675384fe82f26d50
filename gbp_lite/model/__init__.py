"""The kinds of resource, their attributes and their refusals. No I/O."""
