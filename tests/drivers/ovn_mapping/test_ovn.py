import itertools
import random

from testtools import content

from gbp_lite import exceptions
from gbp_lite.drivers.ovn_mapping import northbound
from gbp_lite.testing import story
from tests.drivers.ovn_mapping.case import OvnTestCase
from tests.drivers.ovn_mapping.central import Central, Cluster
from tests.support import base, policies, programs

load_tests = base.load_tests


SIDEWAYS = """
external_segments:
  one: {cidr: 203.0.113.0/24}
  two: {cidr: 198.51.100.0/24}
  six: {cidr: "2001:db8::/64", external_routes: {destination: "::/0"}}
l3_policies:
  p:
    ip_version: 46
    ip_pool: [10.0.0.0/16, "fd00::/48"]
    external_segments: [one, two, six]
l2_policies: {lan: {l3_policy: p}}
policy_rule_sets: {out: {allow: any}, in: {allow: any}}
policy_target_groups:
  a: {l2_policy: lan, consumes: out, targets: a}
  b: {l2_policy: lan, provides: in, targets: b}
external_policies: {world: {external_segments: six, provides: out, consumes: in}}
"""


class DriverTest(OvnTestCase):
    def test_router_ports_change_in_place(self):
        self.cli("apply", base.THREE_TIER)
        before = self.central.column("Logical_Router_Port", "_uuid")
        self.assertEqual(["203.0.113.2"], self.central.column("NAT", "external_ip"))
        self.cli(
            "set",
            "port",
            "gw_default",
            "fixed_ips=203.0.113.9",
            "mac_address=02:00:00:00:00:09",
        )
        self.cli("set", "subnet", "ptg_db", "gateway_ip=10.0.1.254")
        self.assertEqual(["203.0.113.9"], self.central.column("NAT", "external_ip"))
        self.assertLessEqual(
            {"203.0.113.9/24", "10.0.1.254/24"},
            set(self.central.column("Logical_Router_Port", "networks")),
        )
        self.assertIn(
            "02:00:00:00:00:09", self.central.column("Logical_Router_Port", "mac")
        )
        self.assertCountEqual(
            before, self.central.column("Logical_Router_Port", "_uuid")
        )

    def test_only_a_narrow_network_has_a_limit_which_costs_northd_so_much(self):
        narrow = self.create("network", mtu=1300)
        l2_policy = self.create("l2_policy", network_id=narrow["id"])
        self.group("narrow", l2_policy_id=l2_policy["id"])
        self.group("usual")
        options = self.central.column("Logical_Router_Port", "options")
        self.assertEqual(
            [[], [["gateway_mtu", "1300"]]], sorted(pairs for _, pairs in options)
        )

    def test_the_first_of_several_next_hops_is_used(self):
        hops = [base.ROUTE | {"nexthop": f"203.0.113.{host}"} for host in (9, 8)]
        self.segment(external_routes=hops)
        self.create("l3_policy")
        self.assertEqual(
            ["203.0.113.9"],
            self.central.column("Logical_Router_Static_Route", "nexthop"),
        )

    def test_why_knows_that_the_gateway_answers_no_names(self):
        self.cli("apply", base.THREE_TIER)
        self.assertIn(
            "router", self.cli("why", "app", "10.0.0.1", "udp/53", status=1).out
        )

    def test_a_floating_address_joins_the_group_of_a_later_target(self):
        self.cli("apply", base.THREE_TIER)
        group = self.one("policy_target_group", name="db")
        lan = self.get("subnet", group["subnets"][0])["network_id"]
        port = self.create("port", network_id=lan)
        outside = self.one("network", name="es_default")["id"]
        self.create("floatingip", floating_network_id=outside, port_id=port["id"])
        before = len(self.central.column("Address_Set", "name"))
        target = self.target(group, port_id=port["id"])
        # One for the group's own members, and one for those of the rule set.
        self.assertEqual(before + 2, len(self.central.column("Address_Set", "name")))
        self.delete("policy_target", target)
        self.assertInStep()

    def test_a_port_and_a_network_that_are_used_again(self):
        network = self.create("network")
        one, other = (
            self.create("l3_policy", ip_pool=f"172.2{n}.0.0/16") for n in (0, 1)
        )
        old = self.create("l2_policy", network_id=network["id"], l3_policy_id=one["id"])
        with self.plugin.transaction(self.admin):
            self.delete("l2_policy", old)
            new = self.create(
                "l2_policy", network_id=network["id"], l3_policy_id=other["id"]
            )
            first, second = (self.group(l2_policy_id=new["id"]) for _ in range(2))
        port = self.create("port", network_id=network["id"])
        target = self.target(first, port_id=port["id"])
        with self.plugin.transaction(self.admin):
            self.delete("policy_target", target)
            self.update("port", port, fixed_ips=[{"subnet_id": second["subnets"][0]}])
            self.target(second, port_id=port["id"])
        self.update("l3_policy", one, description="x")
        self.assertInStep()

    def test_the_last_floating_address_takes_its_rows_along(self):
        segment = self.segment()
        self.create(
            "nat_pool", external_segment_id=segment["id"], ip_pool="203.0.113.16/28"
        )
        public = self.create(
            "network_service_policy", network_service_params=base.FLOATING
        )
        target = self.target(self.group(network_service_policy_id=public["id"]))
        self.assertEqual(2, len(self.central.column("NAT", "type")))
        self.delete("policy_target", target)
        self.assertInStep()
        self.assertEqual([], self.central.column("NAT", "type"))
        # The fence, and the router's own set.
        self.assertEqual(
            [["set", []]] * 2, self.central.column("Address_Set", "addresses")
        )

    def test_drift_is_mended_and_foreign_rows_stay(self):
        self.cli("apply", base.THREE_TIER)
        nbctl, port = self.central.nbctl, self.one("port", name="pt_db-1")
        gateway = self.one("port", name="gw_default")
        nbctl("ls-add", "theirs", "--", "lsp-add", gateway["network_id"], "guest")
        group = next(
            name
            for name in self.central.column("Port_Group", "name")
            if "deny" not in name
        )
        uuid = nbctl("get", "Logical_Switch_Port", port["id"], "_uuid").strip()
        moved = ["add", "Logical_Switch", "theirs", "ports", uuid, "--"]
        moved += ["remove", "Logical_Switch", port["network_id"], "ports", uuid]
        acl, nat = (self.central.column(name, "_uuid")[0][1] for name in ("ACL", "NAT"))
        fence, mark = "gbp_lite_fence", 'external_ids:"gbp:group"=moving'
        addresses = max(set(self.central.column("Address_Set", "name")) - {fence})
        for damage, words in (
            (["lsp-set-port-security", port["id"]], "wrong port_security"),
            (["lrp-set-enabled", f"lrp-{gateway['id']}", "disabled"], "wrong enabled"),
            (["set", "Logical_Switch_Port", port["id"], mark], "wrong external_ids"),
            (["pg-del", "gbp_lite_deny"], "is missing"),
            (["pg-set-ports", group, "guest"], "wrong ports"),
            (["add", "Address_Set", addresses, "addresses", "1.2.3.4"], "addresses"),
            (["set", "ACL", acl, "options:apply-after-lb=true"], "wrong options"),
            (["set", "NAT", nat, "external_ip=203.0.113.77"], "wrong external_ip"),
            (["lr-del", self.one("l3_policy")["id"]], "Logical_Router"),
        ):
            nbctl(*damage)
            self.assertIn(words, self.cli("audit", status=1).out)
            self.cli("audit", "--repair")
            self.assertInStep()
        nbctl(*moved)
        self.assertIn("wrong place", self.cli("audit", status=1).out)
        self.assertIn("holds our", self.cli("audit", "--repair", status=1).out)
        nbctl("remove", "Logical_Switch", "theirs", "ports", uuid)
        self.assertInStep()
        self.apply("project: shop", "--prune")
        self.assertCountEqual(
            ["theirs", gateway["network_id"]],
            self.central.column("Logical_Switch", "name"),
        )
        self.assertEqual(
            (["guest"], []),
            (
                self.central.column("Logical_Switch_Port", "name"),
                self.central.column("Logical_Router", "name"),
            ),
        )

    def test_an_outage_and_a_wipe_during_a_stream_of_changes(self):
        self.use(Central(), timeout=0.3)
        tale = story.Story(self.fixture, ())
        steps = itertools.chain(tale.build(), tale.change())
        list(itertools.islice(steps, 12))
        self.central.stop()
        list(itertools.islice(steps, 6))
        self.assertTrue(self.list("policy_target_group", status="BUILD"))
        self.assertIn(
            "OVN does not answer",
            self.cli("drivers", "-f", "json").json[-1]["last_error"],
        )
        self.central.start()
        self.assertInStep()
        self.central.stop(wipe=True)
        self.central.start()
        list(steps)
        programs.eventually(self.plugin.sync, "delivery")
        self.plugin.audit(repair=True)
        self.assertInStep()

    def test_a_delete_covers_the_changes_that_it_supersedes(self):
        self.use(Central(), timeout=0.3)
        self.cli("apply", base.THREE_TIER)
        self.central.stop()
        self.update(
            "external_policy", self.one("external_policy"), external_segments=[]
        )
        self.delete("external_policy", self.one("external_policy"))
        self.central.start()
        self.assertInStep()

    def test_foreign_policies_and_qos_keep_their_router_and_switch(self):
        group = self.group()
        router, switch = self.one("l3_policy")["id"], self.one("network")["id"]
        self.central.nbctl("lr-policy-add", router, "10", "ip4", "allow")
        self.central.nbctl("qos-add", switch, "to-lport", "10", "ip4", "dscp=1")
        self.delete("policy_target_group", group)
        self.assertInStep()
        for table in ("Logical_Router_Policy", "QoS"):
            self.assertEqual([10], self.central.column(table, "priority"))

    def test_a_cluster_loses_its_leader_during_a_stream_of_changes(self):
        self.use(Cluster(), timeout=1)
        tale = story.Story(self.fixture, ())
        steps = itertools.chain(tale.build(), tale.change())
        list(itertools.islice(steps, 12))
        self.assertInStep()
        self.central.kill_the_leader()
        list(steps)
        self.assertInStep()
        self.assertCountEqual(
            [one["id"] for one in self.list("l3_policy")],
            self.central.column("Logical_Router", "name"),
        )

    def test_a_frozen_server_holds_nobody_up(self):
        self.use(Central(), timeout=0.3)
        for _ in ("before connecting", "while connected"):
            self.central.freeze()
            self.assertEqual("BUILD", self.group()["status"])
            self.central.freeze(False)
            self.assertInStep()

    def before_the_next_write(self, action):
        real, pending = northbound.Northbound.write, [action]

        def write(database, edits):
            if pending:
                pending.pop()()
            real(database, edits)

        self.patch(northbound.Northbound, "write", write)

    def test_a_write_that_was_overtaken_cannot_commit(self):
        self.cli("apply", base.THREE_TIER)
        classifier = self.one("policy_classifier", port_range="5432")
        driver, seen = self.fixture.drivers["ovn_mapping"], []

        def overtake():
            self.update("policy_classifier", classifier, port_range="2")
            list(driver.converge(self.service, None, True))

        def ports():
            matches = " ".join(self.central.column("ACL", "match"))
            return [port for port in (1, 2) if f"({port} <= tcp.dst" in matches]

        real = driver.converge

        def converge(*args):
            try:
                return real(*args)
            finally:
                seen.append(ports())

        self.patch(driver, "converge", converge)
        self.before_the_next_write(overtake)
        self.update("policy_classifier", classifier, port_range="1")
        self.assertInStep()
        self.assertIn("overtaken", self.log.output)
        self.assertEqual([[2]] * len(seen), seen)

    def test_no_port_is_written_if_the_deny_group_has_just_gone(self):
        group = self.group()
        self.before_the_next_write(
            lambda: self.central.nbctl("pg-del", "gbp_lite_deny")
        )
        target = self.target(group)
        self.assertInStep()
        self.assertIn("a Port_Group of ours has left OVN", self.log.output)
        self.assertIn(
            target["port_id"], self.central.column("Logical_Switch_Port", "name")
        )

    def test_tcp_tls_and_several_addresses(self):
        certificate, key = programs.certificate(self.directory)
        files = {
            "nb_private_key": key,
            "nb_certificate": certificate,
            "nb_ca_cert": certificate,
        }
        for scheme, options in (("tcp", {}), ("ssl", files)):
            port = programs.free_port()
            remote = [
                f"--remote=p{scheme}:{port}:127.0.0.1",
                "-p",
                key,
                "-c",
                certificate,
                "-C",
                certificate,
            ]
            self.use(
                Central(remote=remote),
                nb_connection=f"unix:{self.directory}/absent,{scheme}:127.0.0.1:{port}",
                **options,
            )
            self.group()
            self.assertInStep()
            self.assertEqual(1, len(self.central.column("Logical_Router", "name")))

    def test_what_only_the_agent_enforces_is_refused(self):
        self.use(Central())
        for entry in (
            "external_policies: {x: {domains: example.com}}",
            "policy_target_groups: {g: {}}\n"
            "policy_targets: {t: {policy_target_group: g, published_ports: 1:1}}",
        ):
            refusal = self.cli("plan", self.write(entry), status=1).err
            self.assertIn("need the Linux agent", refusal)

    def test_refusals(self):
        self.use(Central(), gateway_chassis="")
        self.assertIn(
            "gateway_chassis", self.cli("plan", base.THREE_TIER, status=1).err
        )
        self.refused(
            exceptions.ConfigurationError,
            "nb_private_key",
            self.restart,
            ovn_mapping={"nb_connection": "ssl:127.0.0.1:1"},
        )
        self.refused(
            exceptions.ConfigurationError,
            "inactivity_probe: it must be less than timeout, 10 s",
            self.restart,
            ovn_mapping=self.central.options | {"inactivity_probe": 10},
        )


class ForgeryTest(OvnTestCase):
    northd = True

    def arrives(self, source, target, port):
        gateway = self.one("port", device_owner="network:router_gateway")
        target = self.one("port", name=f"pt_{target}")
        output = self.central.trace(
            gateway["network_id"],
            f'inport == "localnet-{self.one("external_segment")["id"]}"',
            f"eth.src == 02:00:00:00:00:01 && eth.dst == {gateway['mac_address']}",
            f"ip4.src == {source} && ip4.dst == {target['fixed_ips'][0]['ip_address']}",
            f"tcp.dst == {port}",
        )
        return f'output("{target["id"]}")' in output

    def test_the_outside_cannot_pass_for_the_inside(self):
        self.cli("apply", base.THREE_TIER)
        self.admin.project_id = "shop"
        segment_id = self.one("external_segment")["id"]
        self.create(
            "nat_pool", external_segment_id=segment_id, ip_pool="203.0.113.16/28"
        )
        public = self.create(
            "network_service_policy", network_service_params=base.FLOATING
        )
        db = self.one("policy_target_group", name="db")
        self.update("policy_target_group", db, network_service_policy_id=public["id"])
        self.central.nbctl("--timeout=30", "--wait=sb", "sync")
        self.assertTrue(self.arrives("192.0.2.1", "web-1", 80))
        for source in (
            *self.addresses(self.one("policy_target", name="app-1")),
            *self.one("l3_policy")["external_segments"][segment_id],
            self.one("floatingip")["floating_ip_address"],
        ):
            self.assertFalse(self.arrives(source, "db-1", 5432), source)

    def test_nothing_slips_between_segments_or_along_a_shared_switch(self):
        self.apply(SIDEWAYS)
        for name in "ab":
            self.cli("set", "port", f"pt_{name}", f"mac_address=02:00:00:00:00:0{name}")
        self.central.nbctl("--timeout=30", "--wait=sb", "sync")
        network = self.one("network", name="es_one")
        gateway = self.one("port", network_id=network["id"])
        segment = self.one("external_segment", name="one")
        self.assertNotIn(
            "output(",
            self.central.trace(
                network["id"],
                f'inport == "localnet-{segment["id"]}"',
                f"eth.src == 02:00:00:00:00:01 && eth.dst == {gateway['mac_address']}",
                "ip4.src == 203.0.113.50 && ip4.dst == 198.51.100.50 && tcp.dst == 22",
            ),
        )
        a, b = (self.one("port", name=f"pt_{name}") for name in "ab")
        frame = 'inport == "{id}" && eth.src == {mac_address}'.format(**a)
        frame += f" && eth.dst == {b['mac_address']}"
        link_local = "ip6.src == fe80::ff:fe00:a && ip6.dst == fe80::ff:fe00:b"
        for packet in (f"{link_local} && tcp.dst == 22", "eth.type == 0x88b5"):
            output = self.central.trace(a["network_id"], frame, packet)
            self.assertNotIn("output(", output)


class TraceTest(OvnTestCase):
    northd = True
    scenarios = [(f"seed {seed}", {"seed": seed}) for seed in policies.LIVELY]

    def trace(self, source, destination, version, packet):
        """Whether the first packet arrives. Each end is a port or an address."""
        inner = source if isinstance(source, dict) else destination
        interface = self.one(
            "port",
            fixed_ips=[inner["fixed_ips"][0]["subnet_id"]],
            device_owner="network:router_interface",
        )
        sender, receiver = (
            end["fixed_ips"][version == 6]["ip_address"]
            if isinstance(end, dict)
            else end
            for end in (source, destination)
        )
        if inner is source:
            is_near = (
                isinstance(destination, dict)
                and destination["fixed_ips"][0]["subnet_id"]
                == source["fixed_ips"][0]["subnet_id"]
            )
            start = (
                source["id"],
                source["mac_address"],
                (destination if is_near else interface)["mac_address"],
            )
        else:
            # From the router's side of the target's switch, where the ACLs are.
            start = (
                interface["id"],
                interface["mac_address"],
                destination["mac_address"],
            )
        protocol, port = packet
        upper = (
            f"{protocol}.dst == {port}"
            if port
            else f"icmp{version}.type == {8 if version == 4 else 128}"
            if protocol == "icmp"
            else f"ip.proto == {protocol}"
        )
        output = self.central.trace(
            inner["network_id"],
            'inport == "{}" && eth.src == {} && eth.dst == {}'.format(*start),
            f"ip{version}.src == {sender} && ip{version}.dst == {receiver}",
            upper,
        )
        wanted = (
            f'output("{destination["id"]}")'
            if isinstance(destination, dict)
            else 'output("localnet-'
        )
        self.addDetail("trace", content.text_content(output))
        return sender, receiver, wanted in output

    def naively(self, naive, pair, packet):
        """A quick verdict, by which to choose the cases."""
        source, destination = (
            end["name"].removeprefix("pt_").removesuffix("-1")
            if isinstance(end, dict)
            else end
            for end in pair
        )
        if source in naive.groups and destination in naive.groups:
            address = pair[1]["fixed_ips"][0]["ip_address"]
            return naive.passes_to_target(source, destination, address, packet)
        return naive.passes(source, destination, packet)

    def why(self, pair, version, packet):
        texts = [
            end["fixed_ips"][version == 6]["ip_address"]
            if isinstance(end, dict)
            else end
            for end in pair
        ]
        asker = base.member("random")
        return self.plugin.why(asker, *texts, policies.entry(packet))["allowed"]

    def test_ovn_trace_agrees_with_why(self):
        servers = policies.name_servers(self.seed, dual_stack=True)
        self.restart(resource_mapping={"dns_nameservers": servers})
        file = policies.generate(self.seed, targets=True, dual_stack=True)
        naive = policies.Naive(file, servers)
        self.apply(file)
        self.central.nbctl("--timeout=30", "--wait=sb", "sync")
        ports, rng = (
            self.list("port", device_owner="gbp:policy_target"),
            random.Random(self.seed),
        )
        # By whether they are for names, and whether they are allowed.
        cases = {key: [] for key in itertools.product((True, False), repeat=2)}
        for pair in itertools.permutations([*ports, *policies.OUTSIDE], 2):
            if any(isinstance(end, dict) for end in pair):
                for packet in policies.PACKETS:
                    key = (
                        packet in policies.NAME_SERVICE,
                        self.naively(naive, pair, packet),
                    )
                    cases[key].append((pair, packet))
        for (is_for_names, _), found in cases.items():
            self.assertTrue(found)
            most = 6 if is_for_names else 20
            for pair, packet in rng.sample(found, min(len(found), most)):
                is_dual = all(
                    isinstance(end, dict) and len(end["fixed_ips"]) == 2 for end in pair
                )
                for version in (4, 6) if is_dual else (4,):
                    allowed = self.why(pair, version, packet)
                    *addresses, passes = self.trace(*pair, version, packet)
                    self.assertEqual(allowed, passes, (addresses, packet))
