"""Gives subnets their blocks, so that none overlap behind one L3 policy."""

from gbp_lite import exceptions
from gbp_lite.core.allocation import Allocator
from gbp_lite.core.draft import Draft
from gbp_lite.model import addresses, kinds, subnets
from gbp_lite.model.schema import Resource


class Subnets(Allocator):
    """A subnet without a ``cidr`` gets the lowest free block of the L3 policy."""

    def _l3_policy_id(self, subnet: Resource) -> str | None:
        on_network = {"network_id": [subnet["network_id"]]}
        found = self.store.list("l2_policy", on_network, ["l3_policy_id"])
        return found[0]["l3_policy_id"] if found else None

    def prepare(self, draft: Draft) -> None:
        subnet = draft.current
        if subnet["cidr"] is None:
            subnet["cidr"] = self._lowest_free(subnet)
            if not draft.is_given("gateway_ip"):
                subnet["gateway_ip"] = subnets.default_gateway(subnet)
        own_pools = not draft.original and draft.is_given("allocation_pools")
        if not (own_pools and subnet["allocation_pools"]):
            subnet["allocation_pools"] = subnets.pools_around_gateway(
                subnet, draft.original
            )

    def _lowest_free(self, subnet: Resource) -> str:
        policy_id = self._l3_policy_id(subnet)
        if policy_id is None:
            raise exceptions.HTTPBadRequest(
                "subnet: cidr is required, unless the network is an L2 policy's"
            )
        policy = self.store.row(kinds.L3_POLICY, policy_id)
        version = subnet["ip_version"]
        bits, length = (32, policy["subnet_prefix_length"])
        if version == 6:
            bits, length = 128, addresses.IPV6_SUBNET_PREFIX_LENGTH
        pool = [
            prefix
            for prefix in addresses.pool(policy["ip_pool"])
            if prefix.version == version
        ]
        size = 1 << (bits - length)
        first = self.allocated(policy_id).lowest_free(map(addresses.span, pool), size)
        if first is None:
            raise exceptions.NoSubnetAvailable(
                f"{kinds.L3_POLICY.describe(policy)} has no free IPv{version} "
                f"/{length} left in its ip_pool {policy['ip_pool']}"
            )
        return f"{addresses.from_number(first)}/{length}"

    def finish(self, draft: Draft) -> None:
        subnet = draft.current
        span = addresses.span(subnet["cidr"])
        if draft.operation == "update":
            if subnet["gateway_ip"] and draft.changed("gateway_ip"):
                self._check_gateway(subnet)
            return
        policy_id = self._l3_policy_id(subnet)
        if draft.operation == "delete":
            self.allocated(draft.id).reset()
            if policy_id:
                self.allocated(policy_id).release(span)
        elif policy_id:
            if not self.allocated(policy_id).take(span):
                raise _overlapping(subnet, "behind the same L3 policy")
        else:
            siblings = {"network_id": [subnet["network_id"]]}
            for other in self.store.list("subnet", siblings, ["cidr"]):
                if addresses.overlap(span, addresses.span(other["cidr"])):
                    raise _overlapping(subnet, "of the network")

    def _check_gateway(self, subnet: Resource) -> None:
        gateway = {"subnet_id": subnet["id"], "ip_address": subnet["gateway_ip"]}
        if self.allocated(subnet["id"]).is_free(addresses.point(subnet["gateway_ip"])):
            return
        ports = self.store.list("port", {"fixed_ips": gateway})
        ports += [
            draft.current
            for draft in self.view.drafts.values()
            if draft.kind is kinds.PORT
        ]
        for port in ports:
            if (
                gateway in port["fixed_ips"]
                and port["device_owner"] == subnets.ROUTER_INTERFACE
            ):
                return
        raise exceptions.IpAddressInUse(f"{subnet['gateway_ip']} is already allocated")


def _overlapping(subnet: Resource, where: str) -> exceptions.HTTPBadRequest:
    return exceptions.HTTPBadRequest(
        f"subnet {subnet['cidr']} overlaps another {where}"
    )


class L2Policies(Allocator):
    """A network that comes with subnets brings their blocks into the L3 policy."""

    def finish(self, draft: Draft) -> None:
        before, after = draft.original, draft.current
        if draft.operation == "delete":
            before, after = after, {}
        elif not (draft.changed("l3_policy_id") or draft.changed("network_id")):
            return
        for subnet in self._subnets(before or {}):
            assert before
            self.allocated(before["l3_policy_id"]).release(
                addresses.span(subnet["cidr"])
            )
        for subnet in self._subnets(after):
            if not self.allocated(after["l3_policy_id"]).take(
                addresses.span(subnet["cidr"])
            ):
                raise _overlapping(subnet, "behind the same L3 policy")

    def _subnets(self, policy: Resource) -> list[Resource]:
        if not (policy.get("l3_policy_id") and policy["network_id"]):
            return []
        return self.store.list(
            "subnet", {"network_id": [policy["network_id"]]}, ["cidr"]
        )


class Segments(Allocator):
    """A next hop must not be an address that was given out."""

    def finish(self, draft: Draft) -> None:
        segment = draft.current
        if draft.operation == "delete" or not segment["subnet_id"]:
            return
        for hop in {route["nexthop"] for route in segment["external_routes"]} - {""}:
            if not self.allocated(segment["subnet_id"]).is_free(addresses.point(hop)):
                raise exceptions.IpAddressInUse(
                    f"next hop {hop} is already allocated on {draft}"
                )
