"""A northbound database that the last release set up is taken over in place."""

import itertools
import subprocess

from gbp_lite.db import schema
from gbp_lite.drivers.ovn_mapping import difference
from tests.drivers.ovn_mapping.case import Meter, OvnTestCase
from tests.support import release

POLICY = """
project: test
external_segments:
  default:
    cidr: 203.0.113.0/24
    port_address_translation: true
    external_routes: {destination: 0.0.0.0/0, nexthop: 203.0.113.1}
nat_pools: {public: {external_segment: default, ip_pool: 203.0.113.128/28}}
network_service_policies:
  floating: {network_service_params: {type: ip_pool, name: x, value: nat_pool}}
l3_policies: {other: {ip_pool: 172.20.0.0/16}}
l2_policies: {rack: {l3_policy: other}}
policy_rule_sets: {ssh: {allow: tcp/22}, sql: {allow: tcp/5432}, out: {allow: any}}
policy_target_groups:
  app: {provides: ssh, consumes: [ssh, sql, out], targets: app}
  db:
    {provides: [ssh, sql], consumes: ssh, targets: db, network_service_policy: floating}
  far: {l2_policy: rack, provides: ssh, consumes: ssh}
  near: {l2_policy: rack, provides: ssh, consumes: ssh}
external_policies: {world: {provides: out}}
"""
KEPT = ("Logical_Switch_Port", "Logical_Router_Port", "NAT", "DHCP_Options")


class UpgradeTest(OvnTestCase):
    northd = True

    def setUp(self):
        super().setUp()
        self.config = self.write(
            f"[database]\nconnection = sqlite:///{self.directory}/released.db\n"
            "[group_policy]\n"
            "policy_drivers = implicit_policy,resource_mapping,ovn_mapping\n"
            "[ovn_mapping]\n"
            + "".join(f"{k} = {v}\n" for k, v in self.central.options.items()),
            "released.ini",
        )
        self.released("apply", self.write(POLICY))
        self.command("--config-file", self.config, "db", "upgrade")
        database = {"connection": f"sqlite:///{self.directory}/released.db"}
        self.restart(database=database)

    def released(self, *argv):
        command = release.command("--config-file", self.config, *argv)
        done = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual(0, done.returncode, done.stdout + done.stderr)

    def uuids(self, *tables):
        return {
            uuid for table in tables for _, uuid in self.central.column(table, "_uuid")
        }

    def passing(self):
        """Of some connections, those whose first packet gets past the filters."""
        self.central.nbctl("--timeout=30", "--wait=sb", "sync")
        app, db = (self.one("port", name=f"pt_{name}") for name in ("app", "db"))
        dialled = {
            ("app", "db"): (app, db["fixed_ips"][0]["ip_address"]),
            ("db", "app"): (db, app["fixed_ips"][0]["ip_address"]),
            ("app", "floating"): (app, self.one("floatingip")["floating_ip_address"]),
            ("app", "world"): (app, "192.0.2.1"),
        }
        found = set()
        for pair, port in itertools.product(dialled, (22, 5432)):
            sender, address = dialled[pair]
            owner = "network:router_interface"
            router = self.one(
                "port", network_id=sender["network_id"], device_owner=owner
            )
            output = self.central.trace(
                sender["network_id"],
                f'inport == "{sender["id"]}" && eth.src == {sender["mac_address"]}',
                f"eth.dst == {router['mac_address']}",
                f"ip4.src == {sender['fixed_ips'][0]['ip_address']}",
                f"ip4.dst == {address} && tcp.dst == {port}",
            )
            if "output(" in output:
                found.add((*pair, port))
        return found

    def test_the_first_delivery_replaces_the_acls_at_once(self):
        kept, old_acls, before = self.uuids(*KEPT), self.uuids("ACL"), self.passing()
        revoked = {("app", "db", 5432), ("app", "floating", 5432)}
        self.assertLess(revoked, before)
        self.patch(difference, "_EDITS_AT_ONCE", 2)
        classifier = self.one("policy_classifier", port_range="5432")
        with Meter() as meter:
            self.update("policy_classifier", classifier, port_range="5433")
        # So OVN never holds anything but the old policy or the new.
        self.assertEqual(1, len(meter.transactions))
        self.assertEqual(before - revoked, self.passing())
        self.assertEqual(kept, self.uuids(*KEPT))
        # Of the default deny and the uplinks.
        self.assertEqual(5 + 2 * 3, len(old_acls & self.uuids("ACL")))
        with Meter() as meter:
            self.update("policy_classifier", classifier, description="once is enough")
        self.assertEqual([], meter.rendered)
        self.assertInStep()

        # A process of the old release that is still about revokes for good.
        ssh = self.one("policy_classifier", port_range="22")
        # It checked the format when it started.
        self.sql(schema.VERSIONS.update().values(version_num="0001"))
        self.released("set", "policy_classifier", ssh["id"], "port_range=23")
        self.assertEqual({("app", "world", 22), ("app", "world", 5432)}, self.passing())
        self.assertNotEqual([], self.plugin.audit())
        self.update("policy_classifier", classifier, description="taken over again")
        self.assertInStep()
        self.assertEqual(kept, self.uuids(*KEPT))
