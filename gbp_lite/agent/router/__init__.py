"""The room for a router's own links, addresses, routes and connections."""
