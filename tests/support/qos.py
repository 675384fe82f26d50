"""A driver with an extension attribute of every sort."""

from oslo_config import types

from gbp_lite import Attribute, testing
from gbp_lite.core import chain

GROUP = "policy_target_group"


class Qos(testing.RecordingDriver):
    extension_attributes = {
        GROUP: [
            Attribute("qos:kbps", types.Integer(min=0), default=0, help="A limit."),
            Attribute("qos:class", types.String(choices=["a", "b"]), create_only=True),
            Attribute("qos:exempt", types.Boolean(), default=False, admin_only=True),
            Attribute("qos:share", types.Float(), default=1.0),
            Attribute("qos:note", types.String(), default=""),
            Attribute("qos:ports", types.List(types.Port()), default=[]),
            Attribute("qos:marks", types.Dict(types.Integer()), default={}),
            Attribute("qos:queue_id", types.String(), read_only=True),
        ],
        "l3_policy": [Attribute("qos:map", types.String(), default="main")],
        "port": [Attribute("qos:burst", types.Integer(), default=0)],
    }

    def postcommit(self, context):
        super().postcommit(context)
        if (context.kind, context.operation) == (GROUP, "create"):
            queue = {"qos:queue_id": f"q-{context.current['name']}"}
            context.report(GROUP, context.current["id"], queue)


def install(test):
    """Have commands and servers find it, as if by its entry point."""
    others = chain._entry_points

    def entry_points(names):
        return others([name for name in names if name != "qos"]) | {"qos": Qos}

    test.patch(chain, "_entry_points", entry_points)
