"""What a command that changes the policy says of the backends."""

from gbp_lite import ConvergingDriver, exceptions
from gbp_lite.cli import session
from gbp_lite.core import chain
from tests.support import base


class Backend(ConvergingDriver):
    is_down = False
    drift = ()

    def converge(self, context, changes, repair):
        if self.is_down:
            raise exceptions.RetryLater("it is down")
        return self.drift if changes is None else ()


class BackendsTest(base.PluginTestCase):
    drivers = {"backend": Backend}

    def setUp(self):
        super().setUp()
        real = chain._entry_points
        self.patch(chain, "_entry_points", lambda names: real(names[:2]) | self.drivers)

    def test_one_cause_is_printed_once(self):
        self.patch(Backend, "is_down", True)
        for command in (["apply", base.THREE_TIER], ["sync"]):
            cause, backlog = self.cli(*command, status=1).err.splitlines()
            self.assertRegex(cause, r"' and at least \d+ more: driver .*: it is down$")
            self.assertIn("43 changes", backlog)

    def test_different_causes_are_all_printed(self):
        lines = [
            "port 'a': driver 'x' failed: taken",
            "port 'b': driver 'x' failed: over quota",
            "the agent is dead",
        ]
        self.assertEqual(lines, list(session._merged(lines)))

    def test_apply_warns_of_drift_until_it_is_repaired(self):
        self.assertEqual("", self.cli("apply", base.THREE_TIER).err)
        self.patch(Backend, "drift", ["a rule too many"])
        self.cli("audit", status=1)
        for format in ("table", "json"):
            shown = self.cli("apply", base.THREE_TIER, "-f", format)
            self.assertRegex(shown.err, "driver 'backend' found .* `gbp-lite status`")
        self.cli("audit", "--repair", status=None)
        self.assertEqual("", self.cli("apply", base.THREE_TIER).err)
