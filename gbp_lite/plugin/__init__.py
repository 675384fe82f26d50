"""The one door: all that embedders, the command and the REST API call.

Beside the two classes, these are the types of what their methods return.
"""

from gbp_lite.core.delivery.statuses import DriverStatus
from gbp_lite.plugin.internal import InternalPlugin
from gbp_lite.plugin.public import Plugin
from gbp_lite.policyfile.check import Report
from gbp_lite.policyfile.document import Document, Mistakes
from gbp_lite.policyfile.run import Outcome, Step
from gbp_lite.reach.blocks import Party
from gbp_lite.reach.differences import Difference
from gbp_lite.reach.matrix import Access, Matrix

__all__ = [
    "Access",
    "Difference",
    "Document",
    "DriverStatus",
    "InternalPlugin",
    "Matrix",
    "Mistakes",
    "Outcome",
    "Party",
    "Plugin",
    "Report",
    "Step",
]
