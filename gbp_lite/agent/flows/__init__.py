"""Reads what the routers have noted, names it, and has it stored."""
