import pathlib

import fixtures
import gbp_hosts

from gbp_lite import testing


class HostsFileTest(testing.DriverConformance):
    driver = gbp_hosts.HostsFileDriver
    supports = ("moving_targets", "closed_groups", "address_ranges", "guardrails")

    def options(self):
        self.path = pathlib.Path(self.useFixture(fixtures.TempDir()).path, "hosts")
        return {"hosts_file": {"path": self.path}}

    def damage_backend(self):
        self.path.write_text("192.0.2.1 stranger\n")

    def test_loaded_by_entry_point(self):
        chain = {"policy_drivers": "implicit_policy,resource_mapping,hosts_file"}
        options = self.options() | {"group_policy": chain}
        gbp = self.useFixture(testing.PluginFixture(options=options))
        group = gbp.plugin.create(gbp.context, "policy_target_group", {})
        target = {"name": "Web 1", "policy_target_group_id": group["id"]}
        gbp.plugin.create(gbp.context, "policy_target", target)
        self.assertEqual("10.0.0.2 web-1\n", self.path.read_text())
