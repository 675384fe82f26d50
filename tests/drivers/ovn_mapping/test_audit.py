"""A full audit is clean only when OVN enforces the policy, and nothing else."""

import signal

from gbp_lite import exceptions
from gbp_lite.core.agent_service import AgentService
from gbp_lite.drivers.ovn_mapping import fence, northbound, progress, render, strangers
from tests.drivers.ovn_mapping.case import OvnTestCase
from tests.drivers.ovn_mapping.central import Central
from tests.support import base, programs


class AuditCase(OvnTestCase):
    def converge(self, repair):
        return self.fixture.drivers["ovn_mapping"].converge(self.service, None, repair)

    def findings(self):
        return list(self.converge(repair=False))

    def before(self, owner, name, action):
        """Run ``action`` ahead of the next call of a method, as if that had stalled."""
        real, pending = getattr(owner, name), [action]

        def stalled(*args, **kwargs):
            if pending:
                pending.pop()()
            return real(*args, **kwargs)

        self.patch(owner, name, stalled)


class StrangersTest(AuditCase):
    def setUp(self):
        super().setUp()
        self.cli("apply", base.THREE_TIER)
        port, uplink = (
            self.one("port", name=name) for name in ("pt_db-1", "gw_default")
        )
        self.names = {
            "port": port["id"],
            "uplink": f"lrp-{uplink['id']}",
            "switch": port["network_id"],
            "segment": uplink["network_id"],
            "router": self.one("l3_policy")["id"],
        }
        self.nbctl("ls-add theirs -- lsp-add theirs far -- lr-add other")

    def nbctl(self, commands):
        """A tilde stands for a space within an argument."""
        words = commands.format(**self.names).split()
        self.central.nbctl(*(word.replace("~", " ") for word in words))

    def test_each_foreign_row_that_bears_on_our_traffic_is_one_finding(self):
        self.nbctl("lsp-add {segment} guest -- lb-add lb 10.0.1.2:80 10.0.0.2:22")
        acl = "to-lport 2000 ip allow"
        known = set()
        for commands, words in (
            (f"acl-add gbp_lite_deny {acl}", "is in our Port_Group gbp_lite_deny"),
            (f"acl-add {{switch}} {acl}", "is in our Logical_Switch {switch}"),
            (f"acl-add {{segment}} {acl}", "is in our Logical_Switch {segment}"),
            (f"pg-add a {{port}} -- acl-add a {acl}", "holds ports of ours"),
            (f"pg-add b guest -- acl-add b {acl}", "has ACLs for a switch of ours"),
            ("lsp-add {switch} forger", "foreign Logical_Switch_Port"),
            ("ls-lb-add {switch} lb", "foreign Load_Balancer"),
            ("lr-lb-add {router} lb", "is in our Logical_Router {router}"),
            ("lr-policy-add {router} 10 ip4 drop", "foreign Logical_Router_Policy"),
            ("lr-nat-add {router} dnat 203.0.113.50 10.0.1.2", "foreign NAT"),
            ("lr-route-add {router} 8.0.0.0/8 10.0.1.2", "Static_Route"),
            ("lrp-add {router} door 02:00:00:00:00:01 9.0.0.1/8", "Router_Port"),
            ("lsp-add theirs vlan {port} 7", "is a child of our"),
            (
                "lsp-set-type far router -- lsp-set-options far router-port={uplink}",
                "is joined to our Logical_Router_Port {uplink}",
            ),
            ("lrp-add other p 02:00:00:00:00:02 9.0.0.2/8 peer={uplink}", "is joined"),
            ("create Address_Set name=gbp_lite_deny_ip4", "replaces the addresses"),
        ):
            for command in commands.split(" -- "):
                self.nbctl(command)
            (new,) = set(self.findings()) - known
            self.assertIn(words.format(**self.names), new)
            known.add(new)

        # Deliveries go on, and a repair mends all else before it gives up.
        self.assertEqual("ACTIVE", self.group("later")["status"])
        self.nbctl("lsp-set-port-security {port}")
        lines = []
        self.refused(
            exceptions.RetryLater, "(and 15 more)", lines.extend, self.converge(True)
        )
        self.assertIn("wrong port_security", lines.pop(0))
        self.assertCountEqual(known, lines)
        self.assertCountEqual(known, self.findings())
        self.cli("audit", "--repair", status=1)

    def test_other_foreign_rows_are_none(self):
        for command in (
            "lsp-add {segment} guest",
            "pg-add guests guest far",
            "acl-add guests to-lport 2000 outport==@guests~&&~(tcp||udp) drop",
            "pg-add remote far",
            "acl-add remote to-lport 2000 ip drop",
            "acl-add theirs to-lport 2000 ip drop",
            "pg-add watched {port}",
            "create Address_Set name=guests_ip4",
            "lr-policy-add other 10 ip4 drop",
            "qos-add {switch} to-lport 10 ip4 dscp=1",
            "lrp-set-gateway-chassis {uplink} spare",
        ):
            self.nbctl(command)
        self.assertEqual([], list(self.converge(repair=True)))


class ProgressTest(AuditCase):
    def test_a_northd_or_a_chassis_that_falls_behind(self):
        central = Central(northd=True)
        self.use(central)
        self.cli("apply", base.THREE_TIER)
        central.nbctl("--timeout=30", "--wait=sb", "sync")
        asked = central.column("NB_Global", "nb_cfg")
        target = self.target(self.group())
        self.assertEqual(asked, central.column("NB_Global", "nb_cfg"))
        self.assertInStep()

        def hurried():
            options = central.options | {"catch_up_timeout": 0.3}
            self.restart(ovn_mapping=options)
            found = self.findings()
            self.restart(ovn_mapping=central.options)
            return found

        for process in (central.northd, central.southbound):
            process.send_signal(signal.SIGSTOP)
            (finding,) = hurried()
            self.assertIn("ovn-northd has not caught up in 0.3 s", finding)
            process.send_signal(signal.SIGCONT)
            self.assertInStep()

        # It answered often before the northbound database was replaced.
        central.nbctl("set", "NB_Global", ".", "nb_cfg=0")
        central.run(
            "ovn-sbctl", "create", "Chassis_Private", "name=stuck", "nb_cfg=1000"
        )
        programs.eventually(lambda: "a chassis has not" in "".join(hurried()))
        central.run("ovn-sbctl", "destroy", "Chassis_Private", "stuck")
        self.assertInStep()

        AgentService(self.service).set_plugged(target["port_id"], True)
        programs.eventually(lambda: "but no chassis has it" in "".join(hurried()))
        central.northd.kill()
        central.stop(wipe=True)
        central.start()
        self.assertIn("ovn-northd has not caught up", hurried()[-1])

    def test_northd_sees_the_router_disabled_when_source_nat_moves(self):
        central = Central(northd=True)
        self.use(central)
        self.cli("apply", base.THREE_TIER)
        central.nbctl("--timeout=30", "--wait=sb", "sync")
        (datapath,) = self.router_datapaths()

        def freeze():
            central.northd.send_signal(signal.SIGSTOP)
            self.patch(progress.Progress, "_wait", lambda _, condition: condition())

        wait = progress.Progress._wait
        self.before(northbound.Northbound, "write", freeze)
        uplink = self.one("port", name="gw_default")
        self.update("port", uplink, fixed_ips=[{"ip_address": "203.0.113.9"}])
        # Through the plugin: a direct call would race with the delivery's retries.
        *_, unmended = self.plugin.audit(repair=True)
        self.assertIn("ovn-northd has not", unmended)
        self.assertNotIn("not delivered", unmended)
        self.assertEqual([False], central.column("Logical_Router", "enabled"))

        self.patch(progress.Progress, "_wait", wait)
        central.northd.send_signal(signal.SIGCONT)
        self.assertInStep()
        (renewed,) = self.router_datapaths()
        self.assertNotEqual(datapath, renewed)

    def router_datapaths(self):
        name = f"external_ids:name={self.one('l3_policy')['id']}"
        find = ("--bare", "--columns=_uuid", "find", "Datapath_Binding", name)
        return self.central.run("ovn-sbctl", *find).stdout.split()


class OverlapTest(AuditCase):
    def setUp(self):
        super().setUp()
        self.cli("apply", base.THREE_TIER)
        self.classifier = self.one("policy_classifier", port_range="5432")

    def change_port_to(self, port):
        self.update("policy_classifier", self.classifier, port_range=str(port))

    def test_looking_disturbs_no_delivery(self):
        seen = []
        self.before(
            northbound.Northbound, "write", lambda: seen.extend(self.findings())
        )
        self.change_port_to(1)
        self.assertEqual(2, len(seen))
        self.assertNotIn("overtaken", self.log.output)
        self.assertEqual([], self.plugin.audit())

        # Nor are the rows of a delivery that overtakes it taken for foreign ones.
        self.before(strangers.Strangers, "__init__", self.group)
        self.assertEqual([], self.findings())

    def test_a_repair_that_is_thawed_cannot_bring_an_old_rule_back(self):
        stalls = [
            (fence.Fence, "__init__", False),
            (render.Renderer, "everything", True),
            (northbound.Northbound, "compare", True),
            (northbound.Northbound, "write", True),
        ]
        columns = (self.central.column("ACL", name) for name in ("_uuid", "match"))
        acls = [
            uuid
            for (_, uuid), match in zip(*columns, strict=True)
            if "5432 <=" in match
        ]
        for port, (owner, name, is_overtaken) in enumerate(stalls, 1):
            # So that it has the old rule to write.
            for acl in acls:
                self.central.nbctl("set", "ACL", acl, "match=ip")
            self.before(owner, name, lambda port=port: self.change_port_to(port))
            if is_overtaken:
                self.refused(exceptions.RetryLater, "overtaken", self.converge, True)
            else:
                self.converge(True)
            matches = " ".join(self.central.column("ACL", "match"))
            self.assertEqual(2, matches.count(f"({port} <= tcp.dst"), name)
