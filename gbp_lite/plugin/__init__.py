"""The one door: all that embedders, the command, the REST API and the console call.

Beside the two classes, these are the types of what their methods return.
"""

from gbp_lite.core.agent_service import AgentService, Attachment
from gbp_lite.core.delivery.statuses import DriverStatus
from gbp_lite.flows.cuts import Cut
from gbp_lite.flows.sightings import Denial, Mark, Record, Sighting, Sightings
from gbp_lite.plugin.flows import Query as FlowQuery
from gbp_lite.plugin.history import changed_resource
from gbp_lite.plugin.inspector import Alerts, Inspector
from gbp_lite.plugin.internal import InternalPlugin
from gbp_lite.plugin.public import Plugin
from gbp_lite.policyfile.check import Report
from gbp_lite.policyfile.document import Document, Mistake, Mistakes
from gbp_lite.policyfile.extents import TrafficChanges
from gbp_lite.policyfile.outcome import Diff, Outcome, Plan, remark
from gbp_lite.policyfile.steps import Step
from gbp_lite.reach import chart
from gbp_lite.reach.blocks import Party
from gbp_lite.reach.chart import Chart, Contract, Node, Passage, Ref
from gbp_lite.reach.matrix import Access, Matrix

__all__ = [
    "Access",
    "AgentService",
    "Alerts",
    "Attachment",
    "Chart",
    "Contract",
    "Cut",
    "Denial",
    "Diff",
    "Document",
    "DriverStatus",
    "FlowQuery",
    "Inspector",
    "InternalPlugin",
    "Mark",
    "Matrix",
    "Mistake",
    "Mistakes",
    "Node",
    "Outcome",
    "Party",
    "Passage",
    "Plan",
    "Plugin",
    "Record",
    "Ref",
    "Report",
    "Sighting",
    "Sightings",
    "Step",
    "TrafficChanges",
    "changed_resource",
    "chart",
    "remark",
]
