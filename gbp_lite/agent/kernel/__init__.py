"""Reads and writes links, addresses, routes and neighbours, through netlink."""
