"""Reads, renders, compares and writes, for one batch or one full check."""

from collections.abc import Iterator
from typing import Any

from gbp_lite import DriverContext, Topology, exceptions
from gbp_lite.drivers.neutron_mapping import (
    floating_ips,
    intruders,
    mirrors,
    objects,
    ports,
    routers,
    security_groups,
)
from gbp_lite.drivers.neutron_mapping.addresses import Addresses
from gbp_lite.drivers.neutron_mapping.api import Api
from gbp_lite.drivers.neutron_mapping.inventory import Inventory
from gbp_lite.drivers.neutron_mapping.ledger import Ledger
from gbp_lite.drivers.neutron_mapping.objects import Desired, Key, Marks, Mirror
from gbp_lite.drivers.neutron_mapping.outside import Outside
from gbp_lite.drivers.neutron_mapping.pairing import Pairing
from gbp_lite.drivers.neutron_mapping.projects import Projects
from gbp_lite.drivers.neutron_mapping.render import Renderer
from gbp_lite.drivers.neutron_mapping.scope import Scope

# Each further pass is due to a tenant who took our new address within seconds.
_MOST_PASSES = 5


class Synchronizer:
    """:param options: the driver's section."""

    def __init__(
        self,
        context: DriverContext,
        scope: Scope,
        api: Api,
        projects: Projects,
        options: Any,
    ) -> None:
        self._context = context
        self._scope = scope
        self._api = api
        self._projects = projects
        self._options = options
        self._marks = Marks(options.owner)

    def converge(self, repair: bool) -> Iterator[str]:
        """Yield the findings, and then raise if anything could not be mended."""
        ledger = self._narrow_pass() if self._scope.is_narrow else None
        findings: list[str] = []
        for _ in range(_MOST_PASSES):
            if ledger and not ledger.contests:
                break
            ledger = self._wide_pass(repair)
            findings += ledger.findings
            addresses = Addresses(self._context, self._api)
            ledger.contests = list(filter(addresses.replace, ledger.contests))
        assert ledger
        reasons = [*ledger.foreign, *ledger.stuck.values(), *ledger.failures.values()]
        unmended = list(dict.fromkeys(map(str, reasons)))
        if not repair:
            yield from dict.fromkeys([*findings, *unmended])
        elif self._scope.is_everything and (ledger.stuck or ledger.foreign):
            # No resource could show these, so the check itself must fail.
            yield from dict.fromkeys([*unmended, *findings])
            raise exceptions.Conflict(
                "it cannot mend everything; `gbp-lite audit` shows what is left"
            )
        else:
            yield from dict.fromkeys(findings)
            self._raise_failures(ledger)

    def _narrow_pass(self) -> Ledger | None:
        """Write only ports and floating addresses. None if they need anything more."""
        scope = self._scope
        desired = self._render(scope.l3_policy_ids, scope.floating_ids, scope.port_ids)
        own = {key for key in desired.objects if not key.l3_policy_id}
        needs: set[Key] = set()
        for port in desired.of(objects.PORTS):
            if isinstance(port, objects.Port):
                needs |= port.needs
        desired.objects = {
            key: wanted
            for key, wanted in desired.objects.items()
            if key in own or key in needs
        }
        inventory = Inventory(self._api, self._marks)
        inventory.read_marked([*self._keys(scope.floating_ids), *own, *needs])
        ledger = self._ledger(desired, inventory, repair=True)
        groups = (key for key in needs if key.collection == objects.SECURITY_GROUPS)
        if not all(map(ledger.has, needs)) or not all(
            security_groups.has_only_our_rules(ledger, key) for key in groups
        ):
            return None
        floating_ips.release(ledger)
        ports.restrict(ledger)
        ports.release_addresses(ledger)
        ports.converge(ledger)
        floating_ips.converge(
            ledger, self._outside(ledger), Addresses(self._context, self._api)
        )
        self._report(ledger)
        return ledger

    def _wide_pass(self, repair: bool) -> Ledger:
        """Neutron is read before the policy, so that nothing new can seem left over."""
        inventory = Inventory(self._api, self._marks)
        l3_policy_ids, floating_ids = self._read(inventory)
        desired = self._render(l3_policy_ids, floating_ids, None)
        ledger = self._ledger(desired, inventory, repair)
        outside = self._outside(ledger)
        addresses = Addresses(self._context, self._api)
        # First all that closes traffic, then all that is in the way of what is new.
        security_groups.converge(ledger)
        floating_ips.release(ledger)
        ports.restrict(ledger)
        ports.release_addresses(ledger)
        routers.detach(ledger)
        ledger.remove(objects.SUBNETS)
        ledger.remove(objects.NETWORKS)
        security_groups.remove_leftovers(ledger)
        outside.check_all()
        for collection in (objects.NETWORKS, objects.SUBNETS):
            ledger.create_missing(collection)
            ledger.update_all(collection)
        routers.converge(ledger, outside, addresses)
        ports.converge(ledger)
        floating_ips.converge(ledger, outside, addresses)
        if self._scope.is_everything:
            intruders.find(ledger)
        if repair:
            self._report(ledger)
        return ledger

    def _read(self, inventory: Inventory) -> tuple[set[str], set[str]]:
        """Returns the ids of the L3 policies and the floating addresses to render."""
        scope = self._scope
        project_ids = set(self._projects.ids(scope.projects).values())
        floating_ids = set(scope.floating_ids)
        if scope.is_everything:
            project_ids |= inventory.projects_with_marks()
            floating_ids |= {key.resource_id for key in inventory.read_all_floating()}
        inventory.read_projects(project_ids)
        subject_ids = {subject.id for subject in scope.subjects}
        l3_policy_ids = scope.l3_policy_ids | {
            key.l3_policy_id
            for key in inventory.ours
            if scope.is_everything or key.resource_id in subject_ids
        }
        inventory.keep_only(l3_policy_ids)
        inventory.read_contents()
        floating_ids |= {
            key.resource_id for key in inventory.keys(objects.FLOATING_IPS)
        }
        floating_ids |= self._floating_ids_behind(l3_policy_ids)
        inventory.read_marked(self._keys(floating_ids))
        return l3_policy_ids, floating_ids

    def _floating_ids_behind(self, l3_policy_ids: set[str]) -> set[str]:
        context = self._context
        policies = context.list("l3_policy", {"id": sorted(l3_policy_ids)}, ["routers"])
        router_ids = [id for policy in policies for id in policy["routers"]]
        found = context.list("floatingip", {"router_id": router_ids}, ["id"])
        return {floating["id"] for floating in found}

    def _keys(self, floating_ids: set[str]) -> list[Key]:
        """Those of the floating addresses, and of the batch's ports."""
        keys = [Key(objects.FLOATING_IPS, id) for id in floating_ids]
        return keys + [Key(objects.PORTS, id) for id in self._scope.port_ids]

    def _render(
        self, l3_policy_ids: set[str], floating_ids: set[str], port_ids: set[str] | None
    ) -> Desired:
        renderer = Renderer(self._context, self._options.open_metadata)
        with self._context.snapshot():
            for id in sorted(l3_policy_ids):
                renderer.add_l3_policy(id, port_ids)
            renderer.add_floating_ips(floating_ids)
            renderer.add_external_subnets()
        return renderer.desired

    def _ledger(self, desired: Desired, inventory: Inventory, repair: bool) -> Ledger:
        self._spare_other_targets(desired, inventory)
        projects = [wanted.project for wanted in desired.objects.values()]
        shown = mirrors.shown_ids(self._context, desired.objects.values())
        inventory.look_for_lost_marks(shown)
        pairing = Pairing(
            desired,
            inventory,
            self._marks,
            project_ids=self._projects.ids(projects),
            absence=self._projects.absence,
            shown=shown,
        )
        return Ledger(self._api, pairing, repair)

    def _spare_other_targets(self, desired: Desired, inventory: Inventory) -> None:
        """A port that is a target's in an L3 policy beyond this pass is no leftover."""
        unwanted = [
            key for key in inventory.keys(objects.PORTS) if key not in desired.objects
        ]
        if unwanted and not self._scope.is_everything:
            ids = [key.resource_id for key in unwanted]
            for target in Topology.targets_on(self._context, ids):
                del inventory.ours[Key(objects.PORTS, target.port_id)]

    def _outside(self, ledger: Ledger) -> Outside:
        return Outside(ledger, self._options.external_networks)

    def _report(self, ledger: Ledger) -> None:
        ids: dict[Mirror, str | None] = dict.fromkeys(self._scope.subjects)
        ids |= ledger.mirrored
        for key, wanted in ledger.desired.objects.items():
            if key in ledger.actual or not ledger.is_blocked(key):
                id = ledger.actual.get(key, {}).get("id")
                ids |= dict.fromkeys(wanted.mirrors, id)
            else:
                # It may be there still, and the id is how a lost mark is noticed.
                for mirror in wanted.mirrors:
                    ids.pop(mirror, None)
        mirrors.report(self._context, ids)

    def _raise_failures(self, ledger: Ledger) -> None:
        subject_ids = {subject.id for subject in self._scope.subjects}
        stuck = {id: why for id, why in ledger.stuck.items() if id in subject_ids}
        if stuck or ledger.failures:
            raise exceptions.ResourcesFailed(stuck | ledger.failures)
