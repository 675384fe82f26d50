"""The room for a router's nftables ruleset."""
