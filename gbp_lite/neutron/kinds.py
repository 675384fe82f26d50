"""Which kinds are served."""

from collections.abc import Iterator, Mapping

from gbp_lite import KindDescription

#: Neutron serves its own of these.
MAPPED = ("network", "subnet", "router", "port", "floatingip")


def served(described: Mapping[str, KindDescription]) -> Iterator[KindDescription]:
    """The kinds below ``/grouppolicy``."""
    return (kind for kind in described.values() if kind.name not in MAPPED)
