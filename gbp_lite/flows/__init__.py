"""What traffic has done: its totals, and what they say about the rules."""
