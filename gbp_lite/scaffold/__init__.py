"""Writes the package of a new driver."""

from gbp_lite.scaffold.package import write

__all__ = ["write"]
