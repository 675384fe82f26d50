"""The room that opens the addresses which an external policy's ``domains`` resolve to.

dnsmasq passes queries for those names to the ``forwarder``, which enters each answer in
the ``book`` and in the ruleset before it passes that back.
"""
