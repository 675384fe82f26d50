"""The room for a router's dnsmasq and its leases."""
