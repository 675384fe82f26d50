"""The ``gbp-lite`` command."""
