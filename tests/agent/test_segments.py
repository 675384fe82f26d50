"""What the agent finds out about a segment's bridge and the network behind it."""

import os
import subprocess

from gbp_lite.agent import system
from tests.agent.test_running_flows import FLOATING, GATEWAY, POLICY, Flow
from tests.support import host, programs
from tests.support.host import OUTSIDE, OUTSIDE6, ip

GATEWAY6 = "2001:db8:1::2"
TWO_ROUTERS = """
external_segments: {default: {cidr: 203.0.113.0/24}}
nat_pools: {public: {external_segment: default, ip_pool: 203.0.113.128/32}}
network_service_policies:
  floating: {network_service_params: {type: ip_pool, name: x, value: nat_pool}}
l3_policies:
  one: {ip_pool: 10.1.0.0/16, external_segments: default}
  two: {ip_pool: 10.2.0.0/16, external_segments: default}
l2_policies: {one: {l3_policy: one}, two: {l3_policy: two}}
policy_target_groups:
  one: {l2_policy: one, targets: t1}
  two: {l2_policy: two, targets: t2}
"""


class SegmentsTest(host.HostTestCase):
    policy = POLICY
    attached = ("b1",)
    options = {
        "agent": host.HostTestCase.options["agent"]
        | {"external_bridges": "default:br-ex,two:br-ex,six:br-ex"}
    }

    def set_up_agent(self):
        ip(
            "outside",
            "address add 2001:db8:1::1/64 dev eth0 nodad",
            f"address add {OUTSIDE6} dev eth0 nodad",
        )

    def held(self):
        return {address.partition("/")[0] for address in host.addresses(self.router)}

    def test_an_address_in_use_is_reported_and_taken_once_it_is_free(self):
        taken = {GATEWAY: "", GATEWAY6: "nodad", FLOATING: ""}
        ip("outside", *(f"address add {at} dev eth0 {taken[at]}" for at in taken))
        mac = host.links("outside")["eth0"]["address"]
        self.start_agent(wait=False, full_pass_seconds=0.5)
        floating = "[b1], network_service_policy: floating"
        refusal = self.apply(POLICY.replace("[b1]", floating), "--wait", status=1).err
        for address in taken:
            self.assertIn(f"waits for {address}, which is in use by {mac}", refusal)
        self.assertEqual({"198.51.100.2"}, self.held() & {"198.51.100.2", *taken})
        self.attach("b1")
        ip("outside", f"address delete {FLOATING}/32 dev eth0")
        programs.eventually(lambda: FLOATING in self.held())
        flows = [Flow(self, "b1", "outside", 7, version) for version in (0, 1)]
        self.assertEqual(FLOATING, flows[0].seen_from())
        ip("outside", f"address delete {GATEWAY6}/128 dev eth0")
        ip("outside", f"address delete {GATEWAY}/32 dev eth0")
        programs.eventually(lambda: not self.errors())
        self.assertEqual(GATEWAY6, flows[1].seen_from())

        # Nothing is sent in the other machine's name.
        ip("outside", "address add 203.0.113.129 dev eth0")
        self.apply("policy_targets: {b2: {policy_target_group: b}}")
        self.attach("b2")
        wire = self.raw("outside")
        wire.bind(("eth0", 0x0800))
        wire.settimeout(host.PATIENCE_SECONDS)
        with self.udp("b2", "10.0.1.3") as sender:
            sender.sendto(b"x", (OUTSIDE, 7))
        flows[0].seen_from()
        self.assertEqual(bytes([203, 0, 113, 128]), wire.recv(100)[26:30])
        self.cli("delete", "target", "b2")
        self.settle()

        # The network is plugged in only after the address was taken.
        system.batch(["link add name late type veth peer name eth1 netns outside"])
        ip("outside", "link set eth0 down", "link set eth1 up")
        ip("outside", f"address add {GATEWAY} dev eth1")
        system.batch(["link set late master br-ex up"])
        (error,) = programs.eventually(self.errors)
        self.assertIn(f"shares {GATEWAY}, which is in use by", error)

    def test_a_firewall_or_stp_on_the_hosts_bridge_is_reported(self):
        if not os.path.exists("/proc/sys/net/bridge"):
            self.skipTest("br_netfilter is not loaded")
        self.start_agent()
        self.attach("b1")
        for version, program in enumerate(("iptables", "ip6tables")):
            flow = Flow(self, "b1", "outside", 7, version)
            self.assertTrue(flow.seen_from())
            # As Docker does, though here in the sandbox's own namespace.
            path = programs.require(program)
            subprocess.run([path, "-P", "FORWARD", "DROP"], check=True)
            self.assertIsNone(flow.seen_from(0.1))
            (error,) = self.plugin.audit()
            named, *arguments = error.split("`")[1].split()
            self.assertEqual(program, named)
            subprocess.run([path, *arguments], check=True)
            self.assertEqual([], self.plugin.audit())
            self.assertTrue(flow.seen_from())

        uplink = next(name for name in host.links() if name.startswith("gbx"))
        stp = "link set br-ex type bridge stp_state {}"
        system.batch([stp.format(1), f"link set {uplink} nomaster"])
        programs.eventually(lambda: "STP on br-ex is holding" in str(self.errors()))
        system.batch([stp.format(0)])
        programs.eventually(lambda: not self.errors())
        self.assertLessEqual({GATEWAY, GATEWAY6, "198.51.100.2"}, self.held())


class HandOverTest(host.HostTestCase):
    policy = TWO_ROUTERS
    attached = ()

    def test_an_address_that_goes_from_router_to_router_is_no_clash(self):
        routers = {
            name: self.layout.namespace(self.one("l3_policy", name=name)["id"])
            for name in ("one", "two")
        }
        # Whichever has its turn first, it is once the giver and once the taker.
        for name in ("one", "two", "one"):
            group = f"{{l2_policy: {name},"
            floating = f"{group} network_service_policy: floating,"
            self.apply(TWO_ROUTERS.replace(group, floating), "--wait")
            self.assertNotIn("in use", self.agent_log.read_text())
            self.assertEqual(
                [name],
                [n for n in routers if f"{FLOATING}/32" in host.addresses(routers[n])],
            )
