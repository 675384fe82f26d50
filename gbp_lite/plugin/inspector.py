"""What the console asks about a project, beyond the public questions."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from gbp_lite.core import backends, names
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.db.store import Store
from gbp_lite.flows import lines, sightings, usage
from gbp_lite.flows.sightings import Denial, Record
from gbp_lite.model import addresses, kinds
from gbp_lite.model.flows import Fate
from gbp_lite.model.schema import Resource
from gbp_lite.plugin import arguments, flows, history, mentions, questions
from gbp_lite.policyfile import audit_mode
from gbp_lite.reach.chart import EXTERNAL_POLICY, GROUP, Chart, Contract, Node, Ref
from gbp_lite.reach.guardrails.sides import Side, Sides
from gbp_lite.reach.visibility import Viewer
from gbp_lite.topology import outside
from gbp_lite.topology import policy as policies

Json = dict[str, Any]

_OF_A_GROUP = ("id", "name", "tags", "project_id")


class Alerts(NamedTuple):
    """What any caller must know before trusting an answer."""

    revision: int
    #: Each backend by name, with what is wrong in a few words, or else nothing.
    backends: dict[str, str]
    #: The groups in audit mode that the caller may see.
    audited: list[Ref]


class Inspector:
    """Reads for one caller, and shows nothing of what is another project's own."""

    def __init__(self, service: Service, actor: Actor) -> None:
        self._service = service
        self._actor = actor
        self._project_id = questions.project_of(actor)
        self._viewer = Viewer(actor.viewer)

    def alerts(self) -> Alerts:
        """Unlike ``status``, it has no errors, which may name anybody's resources."""

        def read(store: Store) -> Alerts:
            found = backends.survey(store, self._service.delivery.drivers)
            audited = self._viewer.visible(audit_mode.groups(store, None))
            audited.sort(key=lambda group: group["project_id"] != self._project_id)
            return Alerts(
                store.transaction.revision,
                {backend.name: _trouble(backend) for backend in found},
                [Ref(GROUP, group["id"], self._name(group)) for group in audited],
            )

        return self._service.read(read)

    def _name(self, resource: Resource) -> str:
        owner, name = resource["project_id"], resource["name"] or resource["id"]
        return str(name) if owner == self._project_id else f"{owner}/{name}"

    def chart(self) -> Chart:
        """It holds what ``matrix`` is worked out from."""
        policy = self._service.read(
            lambda store: policies.of_project(store, self._project_id)
        )
        return Chart(self._viewer.for_matrix(policy), self._project_id)

    # Names

    def find(self, kind: str, text: str) -> str:
        """The id of what has a name or an id. An admin's id may be any project's."""

        def read(store: Store) -> str:
            declared = kinds.KINDS[kind]
            if store.list(kind, {"id": [text]}, ["id"], self._actor.viewer):
                return text
            return str(names.find(store, declared, self._project_id, text)["id"])

        return self._service.read(read)

    def end(self, text: str) -> tuple[Ref | None, str]:
        """What an end of ``why`` names, if anything, and its plainest spelling."""

        def read(store: Store) -> tuple[Ref | None, str]:
            ref = mentions.named(store, self._project_id, text, self._viewer)
            if ref and text in (ref.id, ref.prefixed):
                return ref, mentions.plainly(store, self._project_id, ref, self._viewer)
            return ref, text

        return self._service.read(read)

    def search(self, kind: str, text: str, most: int) -> list[str]:
        """The ids of the project's with a text in their names, the shortest first."""
        declared = kinds.KINDS[kind]
        text = arguments.parse("name", declared.attributes["name"].type, text)
        return self._service.read(
            lambda store: store.ids_named_like(declared, self._project_id, text, most)
        )

    # Questions

    def why(
        self, source: str, destination: str, traffic: str
    ) -> tuple[Json, Collection[Ref]]:
        """``Plugin.why``, and the resources that its answer may name."""
        with self._service.snapshot() as store:
            noting = mentions.Noting(store, self._viewer)
            answer = questions.why(
                self._service, self._actor, source, destination, traffic, noting
            )
        return answer, noting.refs()

    def history(
        self, kind: str | None, name: str | None, limit: int, offset: int
    ) -> list[Json]:
        """``Plugin.history`` with names for ids, without the latest ``offset``."""
        return self._service.read(
            lambda store: history.history(
                store, self._actor, kind, name, limit, with_names=True, offset=offset
            )
        )

    def guardrails(self, kind: str, resource: Resource) -> list[Resource]:
        """The project's that are about a group, a target or an external policy."""

        def read(store: Store) -> list[Resource]:
            found = store.list("guardrail", {"project_id": [self._project_id]})
            sides = Sides(store, self._project_id, found).by_text
            about = {text for text in sides if _has(store, sides[text], kind, resource)}
            return [
                guardrail
                for guardrail in found
                if about & {guardrail["from"], guardrail["to"]}
            ]

        return self._service.read(read)

    # Traffic

    def flows(self, query: flows.Query) -> Json:
        """``Plugin.flows``, with the filters that it lacks."""
        return flows.flows(self._service, self._actor, query)

    def blindness(self) -> list[str]:
        """A line if the project's traffic is not being recorded."""
        return self._service.read(
            lambda store: flows.blindness(store, self._project_id)
        )

    def record(
        self,
        chart: Chart,
        around: Collection[Node],
        contracts: Iterable[Contract],
        seconds: float,
    ) -> Record:
        """What bears on these contracts of some parties, from the last ``seconds``."""
        owners = {group["project_id"] for group in chart.policy.groups.values()}
        ids = {node.id for node in around if not node.is_outside}
        involved: set[str] = set()
        for contract in contracts:
            involved.update(*contract.traffic.values())
            involved.update(contract.grant.sources, contract.grant.destinations)

        def read(store: Store) -> Record:
            transaction = store.transaction
            since = transaction.now - seconds
            watches = usage.watches(store, owners)
            uses = lines.uses_around(transaction, ids, chart.policy.groups, since)
            changed_at = usage.changed_at(store, chart.policy, involved)
            return Record(since, uses, watches, changed_at)

        return self._service.read(read)

    def denials(
        self, chart: Chart, focus: Node | None, seconds: float, most: int
    ) -> tuple[list[Denial], bool]:
        """Those among ``most`` recent flows, and whether there may be more."""
        wanted: list[Collection[object]] = [[Fate.DENIED, Fate.AUDITED]]
        if focus:
            wanted.append([focus.id])

        def read(store: Store) -> tuple[list[Denial], bool]:
            since = store.transaction.now - seconds
            found = lines.flows(
                store.transaction, self._project_id, since, wanted, most
            )
            return sightings.denials(chart, found), len(found) == most

        return self._service.read(read)


def _trouble(backend: backends.Backend) -> str:
    if backend.caught_up:
        return ""
    if not backend.alive:
        return "not answering"
    return "failing" if backend.errors else "behind"


def _has(store: Store, side: Side, kind: str, resource: Resource) -> bool:
    if kind == GROUP:
        return side.has_any_of(resource)
    if kind == EXTERNAL_POLICY:
        is_in_range = addresses.intersect(side.spans, outside.at_most(resource))
        return bool(is_in_range) or resource["id"] in side.external_policy_ids
    if resource["port_id"] in side.port_ids:
        return True
    group_id = resource["policy_target_group_id"]
    return bool(group_id and side.has_all_of(store.get(GROUP, group_id, _OF_A_GROUP)))
