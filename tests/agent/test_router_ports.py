"""Each change to a router's port, under a running agent, beside open connections."""

from tests.support import host, programs
from tests.support.host import Connection, ip

MAC = "02:00:00:00:00:42"


class RouterPortsTest(host.HostTestCase):
    def shape(self):
        links = host.links(self.router)
        return self.router.stat().st_ino, {key: links[key]["ifindex"] for key in links}

    def change(self, *argv):
        shape = self.shape()
        held = [
            Connection(self, "a1", server, version=version)
            for server in ("a2", "b1")
            for version in (0, 1)
        ]
        self.set(*argv)
        self.assertEqual([True] * 4, [connection.works() for connection in held])
        self.assertEqual(shape, self.shape())
        return host.addresses(self.router)

    def assertNeighbour(self, name, address, mac):
        programs.eventually(
            lambda: mac in ip(name, f"neighbour show {address}"),
            f"{name} to learn {mac}",
            3,
        )

    def assertGatewayMoved(self, *argv):
        self.assertNeighbour("a1", "10.0.0.254", self.prime("a1", "10.0.0.254"))
        addresses = self.change(*argv)
        self.assertEqual(
            (True, False), ("10.0.0.254/24" in addresses, "10.0.0.1/24" in addresses)
        )
        self.assertNeighbour(
            "a1", "10.0.0.254", self.one("port", name="if_a")["mac_address"]
        )
        ip("a2", "route flush default", "route add default via 10.0.0.254")
        ip("a1", "neighbour flush all")
        for client in ("a1", "a2"):
            self.assertPasses(client, "b1")
        self.assertPasses("a1", "b1", version=1)
        return addresses

    def prime(self, name, address):
        """Leave a neighbour believing that somebody else has the address."""
        ip(name, f"neighbour replace {address} lladdr {MAC} dev eth0 nud stale")
        return MAC

    def test_an_interfaces_address(self):
        addresses = self.assertGatewayMoved(
            "port", "if_a", "fixed_ips=10.0.0.254,fd00::fe"
        )
        self.assertEqual(
            (True, False), ("fd00::fe/64" in addresses, "fd00::1/64" in addresses)
        )

    def test_a_subnets_gateway(self):
        self.assertGatewayMoved(
            "subnet",
            self.one("subnet", cidr="10.0.0.0/24")["id"],
            "gateway_ip=10.0.0.254",
        )

    def test_an_interfaces_mac(self):
        self.change("port", "if_a", f"mac_address={MAC}")
        for gateway in ("10.0.0.1", "fe80::1"):
            self.assertNeighbour("a1", gateway, MAC)

    def test_the_gateway_ports_mac(self):
        outbound = Connection(self, "a1", "outside")
        self.change("port", "gw_default", f"mac_address={MAC}")
        self.assertNeighbour("outside", "203.0.113.2", MAC)
        self.assertTrue(outbound.works())

    def test_the_gateway_ports_address(self):
        self.prime("outside", "203.0.113.9")
        with (
            self.udp("outside", host.OUTSIDE, 5000) as server,
            self.udp("a1", "10.0.0.2") as client,
        ):

            def seen_from():
                client.sendto(b"x", (host.OUTSIDE, 5000))
                return server.recvfrom(1)[1][0]

            self.assertEqual("203.0.113.2", seen_from())
            addresses = self.change("port", "gw_default", "fixed_ips=203.0.113.9")
            self.assertNeighbour(
                "outside",
                "203.0.113.9",
                self.one("port", name="gw_default")["mac_address"],
            )
            self.assertEqual("203.0.113.9", seen_from())
        self.assertNotIn("203.0.113.2/24", addresses)
        self.assertPasses("a1", "outside")
