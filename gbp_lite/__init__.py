"""Group Based Policy without the cloud around it.

The names here and in the modules ``exceptions``, ``resources``, ``testing`` and
``topology`` are the public Python surface. They load on first use, so that
``--help`` stays quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gbp_lite.core.contexts import ChangeContext, DriverContext
    from gbp_lite.core.converging import ConvergingDriver
    from gbp_lite.core.driver import PolicyDriver
    from gbp_lite.core.request import RequestContext
    from gbp_lite.model.caller import Caller
    from gbp_lite.model.description import (
        AttributeDescription,
        KindDescription,
        describe,
    )
    from gbp_lite.model.extensions import Attribute
    from gbp_lite.model.schema import Resource
    from gbp_lite.model.traffic import Traffic
    from gbp_lite.plugin.public import Plugin
    from gbp_lite.topology import Cause, Grant, Topology
    from gbp_lite.topology.flows import Flow, Reach

__all__ = [
    "Attribute",
    "AttributeDescription",
    "Caller",
    "Cause",
    "ChangeContext",
    "ConvergingDriver",
    "DriverContext",
    "Flow",
    "Grant",
    "KindDescription",
    "Plugin",
    "PolicyDriver",
    "Reach",
    "RequestContext",
    "Resource",
    "Topology",
    "Traffic",
    "describe",
]

_HOMES = {
    "Attribute": "model.extensions",
    "AttributeDescription": "model.description",
    "Caller": "model.caller",
    "Cause": "topology",
    "ChangeContext": "core.contexts",
    "ConvergingDriver": "core.converging",
    "DriverContext": "core.contexts",
    "Flow": "topology.flows",
    "Grant": "topology",
    "KindDescription": "model.description",
    "Plugin": "plugin.public",
    "PolicyDriver": "core.driver",
    "Reach": "topology.flows",
    "RequestContext": "core.request",
    "Resource": "model.schema",
    "Topology": "topology",
    "Traffic": "model.traffic",
    "describe": "model.description",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
