"""What leaves would do with the first packet of a connection, given the objects."""

import ipaddress

_PROTOCOLS = {"tcp": "6", "udp": "17", "icmp": "1"}
_SOURCE_PORT = 40000


class Fabric:
    """An end is an EPG's distinguished name, or None for an address in no EPG."""

    def __init__(self, apic):
        self._apic = apic

    def _below(self, parent, apic_class):
        found = self._apic.find(apic_class).items()
        return [attributes for dn, attributes in found if dn.startswith(f"{parent}/")]

    def _named(self, apic_class, key, value):
        found = self._apic.find(apic_class).items()
        return next(dn for dn, attributes in found if attributes[key] == value)

    def epg(self, group):
        return self._named("fvAEPg", "nameAlias", group)

    def _vrf(self, epg):
        if "/instP-" in epg:
            (relation,) = self._below(epg.partition("/instP-")[0], "l3extRsEctx")
        else:
            (bridge,) = self._below(epg, "fvRsBd")
            domain = self._named("fvBD", "name", bridge["tnFvBDName"])
            (relation,) = self._below(domain, "fvRsCtx")
        return relation["tnFvCtxName"]

    def outside(self, group, address):
        """The external EPG with the longest prefix for it, in the group's VRF."""
        vrf = self._vrf(self.epg(group))
        matches = [
            (prefix.prefixlen, dn.partition("/extsubnet-")[0])
            for dn, attributes in self._apic.find("l3extSubnet").items()
            for prefix in [ipaddress.ip_network(attributes["ip"])]
            if ipaddress.ip_address(address) in prefix and self._vrf(dn) == vrf
        ]
        return max(matches)[1] if matches else None

    def passing(self, source, destination, packets):
        if not (source and destination) or self._vrf(source) != self._vrf(destination):
            return []
        if source == destination:
            is_open = self._apic.tree[source][1]["pcEnfPref"] == "unenforced"
            return list(packets) if is_open else []
        entries = [
            *self._entries(source, destination, "intmnl"),
            *self._entries(destination, source, "outtmnl"),
        ]
        return [
            packet
            for packet in packets
            if any(_matches(entry, *packet) for entry in entries)
        ]

    def _entries(self, consumer, provider, term):
        consumed, provided = (
            {relation["tnVzBrCPName"] for relation in self._below(epg, apic_class)}
            for epg, apic_class in ((consumer, "fvRsCons"), (provider, "fvRsProv"))
        )
        for name in consumed & provided:
            contract = self._named("vzBrCP", "name", name)
            for used in self._below(f"{contract}/subj-rules/{term}", "vzRsFiltAtt"):
                found = self._named("vzFilter", "name", used["tnVzFilterName"])
                yield from self._below(found, "vzEntry")


def _matches(entry, protocol, port):
    def has(side, number):
        low, high = int(entry[f"{side}FromPort"]), int(entry[f"{side}ToPort"])
        return not high or low <= number <= high

    return (
        entry["prot"] in ("0", _PROTOCOLS.get(protocol, protocol))
        and entry["tcpRules"] != "est"
        and entry["icmpv4T"] == "unspecified"
        and has("s", _SOURCE_PORT)
        and has("d", port)
    )
