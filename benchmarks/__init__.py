"""Measurements of speed. ``tox -e bench`` runs them and prints one table."""
