"""What OVN itself cannot do, shown on rows that ``ovn-nbctl`` alone has made.

The lab lends only its chassis. If a newer OVN fails one of these, a limit in
docs/backends/ovn.rst has gone.
"""

import os
import pathlib
import select
import signal

from gbp_lite.agent import system
from gbp_lite.agent.workloads import chassis
from gbp_lite.lab import probes, world
from tests.drivers.ovn_mapping import wire
from tests.support import host, programs

NEAR, NEAR6 = "10.9.0.2", "fd09::2"
FAR, FAR6 = "198.51.100.1", "2001:db8:7::1"
PUBLIC, OTHER = "198.51.100.8", "198.51.100.9"
ROWS = f"""
    lr-add r
    lrp-add r r-in 02:00:00:00:09:01 10.9.0.1/24 fd09::1/64
    lrp-add r r-out 02:00:00:00:09:02 198.51.100.2/24 2001:db8:7::2/64
    lrp-set-gateway-chassis r-out chassis1
    ls-add in
    lsp-add in near
    lsp-set-addresses near 02:00:00:00:09:03~{NEAR}~{NEAR6}
    lsp-add in in-r
    set Logical_Switch_Port in-r type=router addresses=router options:router-port=r-in
    ls-add out
    lsp-add out out-r
    set Logical_Switch_Port out-r type=router addresses=router
    lsp-set-options out-r router-port=r-out nat-addresses=router
    lsp-add out wan
    set Logical_Switch_Port wan type=localnet addresses=unknown
    lsp-set-options wan network_name={world.bridge(0)}
"""


class LimitsTest(wire.LabTestCase):
    policy = "external_segments: {default: {cidr: 203.0.113.0/24}}"

    def test_what_ovn_cannot_do(self):
        """One test, since a lab is slow to build."""
        self.change(*ROWS.strip().splitlines())
        self.add_hosts()
        self.check_replies_outlive_a_rule_until_the_opener_sends()
        self.check_a_tracked_translation_stays_and_a_stateless_one_loses_errors()
        self.check_no_ipv6_neighbour_hears_of_a_new_mac_address()
        self.check_a_chassis_whose_switch_has_died_still_answers()

    def change(self, *commands):
        """A tilde stands for a space within an argument."""
        words = " -- ".join(commands).split()
        self.nbctl("--wait=hv", *(word.replace("~", " ") for word in words))

    def add_hosts(self):
        system.batch(
            [
                "netns add near",
                "netns add far",
                f"link add name far master {world.bridge(0)} up type veth "
                "peer name eth0 netns far",
            ]
        )
        host.ip(
            "chassis1",
            "link add name near up type veth "
            "peer name eth0 address 02:00:00:00:09:03 netns near",
        )
        system.run(
            "ovs-vsctl",
            f"--db=unix:{world.DIRECTORY}/chassis1/db.sock",
            *("--timeout=30", "add-port", "br-int", "near", "--"),
            *("set", "interface", "near", "external_ids:iface-id=near"),
        )
        for name, own, own6, gateways in (
            ("near", NEAR, NEAR6, ("10.9.0.1", "fd09::1")),
            ("far", FAR, FAR6, ("198.51.100.2", "2001:db8:7::2")),
        ):
            host.ip(
                name,
                "link set eth0 up",
                f"address add {own}/24 dev eth0",
                f"address add {own6}/64 dev eth0 nodad",
                *(f"route add default via {gateway}" for gateway in gateways),
            )
            with system.inside(host.netns(name)):
                chassis.without_offload("eth0")

    def bound(self, name, address):
        made = probes.open_socket(host.netns(name), "udp", address)
        self.addCleanup(made.close)
        return made

    def assertCrosses(self, *args, **kwargs):
        programs.eventually(lambda: wire.crosses(*args, **kwargs), "a datagram")

    def check_replies_outlive_a_rule_until_the_opener_sends(self):
        near, far = self.bound("near", NEAR), self.bound("far", FAR)
        self.change(
            'acl-add in from-lport 1 inport=="near"&&udp drop',
            'acl-add in to-lport 1 outport=="near"&&udp drop',
            'acl-add in from-lport 2 inport=="near"&&udp allow-related',
            "acl-add in from-lport 3 tcp allow-related",
        )
        self.assertCrosses(near, far)
        self.change('acl-del in from-lport 2 inport=="near"&&udp')
        programs.eventually(lambda: not wire.crosses(self.bound("near", NEAR), far))
        self.assertCrosses(far, near)
        self.assertFalse(wire.crosses(near, far))
        programs.eventually(lambda: not wire.crosses(far, near))
        self.change("acl-del in")

    def source_seen(self, near, far):
        def is_waiting():
            near.sendto(b"x", far.getsockname())
            return any(select.select([far], [], [], wire.SILENCE))

        while wire.received(far, 0):
            pass
        programs.eventually(is_waiting, "a datagram")
        _, (source, _) = far.recvfrom(1)
        return source

    def is_refused(self, seconds):
        """Whether the far host's ICMP error gets back to a sender."""
        near = self.bound("near", NEAR)
        near.connect((FAR, 9))
        near.send(b"x")
        try:
            wire.received(near, seconds)
        except ConnectionRefusedError:
            return True
        return False

    def check_a_tracked_translation_stays_and_a_stateless_one_loses_errors(self):
        near, far = self.bound("near", NEAR), self.bound("far", FAR)

        def translate(address, flag=""):
            self.change("lr-nat-del r")
            self.change(f"{flag} lr-nat-add r dnat_and_snat {address} {NEAR}")
            programs.eventually(
                lambda: self.source_seen(self.bound("near", NEAR), far) == address
            )

        translate(PUBLIC)
        self.assertEqual(PUBLIC, self.source_seen(near, far))
        self.assertTrue(self.is_refused(20))
        self.assertCrosses(near, far, bytes(4000))
        translate(OTHER)
        self.assertEqual(PUBLIC, self.source_seen(near, far))
        self.nbctl("--wait=sb", "set", "Logical_Router", "r", "enabled=false")
        self.nbctl("clear", "Logical_Router", "r", "enabled")
        self.nbctl("--wait=hv", "sync")
        programs.eventually(lambda: self.source_seen(near, far) == OTHER)

        translate(PUBLIC, "--stateless")
        self.assertFalse(self.is_refused(wire.SILENCE))
        self.assertFalse(wire.crosses(near, far, bytes(range(250)) * 16))

    def check_no_ipv6_neighbour_hears_of_a_new_mac_address(self):
        with system.inside(host.netns("far")):
            timers = pathlib.Path("/proc/sys/net/ipv6/neigh/eth0")
            (timers / "delay_first_probe_time").write_text("600")
        far, near = self.bound("far", FAR), self.bound("near", NEAR)
        far6, near6 = self.bound("far", FAR6), self.bound("near", NEAR6)
        self.assertCrosses(far6, near6)
        self.change(
            'set Logical_Router_Port r-out mac="02:00:00:00:09:04"',
            "set Logical_Switch_Port out-r name=renamed",
        )
        programs.eventually(
            lambda: "09:04" in host.ip("far", f"neighbour show {PUBLIC}"), "its ARP"
        )
        self.assertCrosses(far, near, to=(PUBLIC, near.getsockname()[1]))
        self.assertFalse(wire.crosses(far6, near6))
        host.ip("far", "neighbour flush dev eth0")
        self.assertCrosses(far6, near6)

    def check_a_chassis_whose_switch_has_died_still_answers(self):
        home = world.DIRECTORY / "chassis1"
        os.kill(int((home / "vswitchd.pid").read_text()), signal.SIGKILL)
        programs.eventually(
            lambda: "Connection refused" in (home / "controller.log").read_text(),
            "the controller to miss its switch",
        )
        self.change("acl-add in from-lport 1 udp drop")
        counters = self.nbctl("get", "NB_Global", ".", "nb_cfg", "hv_cfg")
        asked, answered = counters.split()
        self.assertEqual(asked, answered)
