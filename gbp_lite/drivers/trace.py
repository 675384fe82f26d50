"""Logs every hook call, to show a driver author the order."""

from collections.abc import Mapping
from typing import Any

from oslo_log import log

from gbp_lite import ChangeContext, PolicyDriver

LOG = log.getLogger(__name__)


def line(operation: str, kind: str, phase: str, resource: Mapping[str, Any]) -> str:
    """A hook call as text, such as ``create_l2_policy_precommit 'web' (implicit)``."""
    mark = " (implicit)" if resource["implicit"] else ""
    return f"{operation}_{kind}_{phase} {resource['name'] or resource['id']!r}{mark}"


class TraceDriver(PolicyDriver):
    """Logs each precommit and postcommit at INFO, and changes nothing."""

    def precommit(self, context: ChangeContext) -> None:
        LOG.info(
            "%s", line(context.operation, context.kind, "precommit", context.current)
        )

    def postcommit(self, context: ChangeContext) -> None:
        LOG.info(
            "%s", line(context.operation, context.kind, "postcommit", context.current)
        )
