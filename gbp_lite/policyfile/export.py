"""Writes a project as a policy file, in the short forms where they fit."""

import collections
from collections.abc import Callable
from typing import Any, NamedTuple

from oslo_config import cfg

from gbp_lite.db import extension_values, tables
from gbp_lite.db.store import Store
from gbp_lite.model import addresses, kinds, references, subnets, traffic
from gbp_lite.model.schema import Kind, Resource
from gbp_lite.policyfile import attributes, defaults, losses, reader, resets
from gbp_lite.policyfile.apply import SEGMENTS
from gbp_lite.policyfile.document import (
    ALLOW,
    SHORT_KEYS,
    VERSION,
    declarable,
    file_key,
)


class Exported(NamedTuple):
    """A project's file, and the settings that it cannot keep."""

    document: dict[str, Any]
    losses: list[str]
    #: What the file calls a resource, given its kind and its id.
    key: Callable[[str, str], str]


def export(
    store: Store,
    conf: cfg.ConfigOpts,
    project_id: str,
    viewer: str | None,
    present: Store | None = None,
) -> Exported:
    """Its ``key`` works for as long as the store does.

    :param present: what the file is to be applied to, if ``store`` is a past state.
        A default is then written out wherever ``apply`` would not return to it.
    """
    now = _Export(present, conf, project_id, viewer) if present else None
    writer = _Export(store, conf, project_id, viewer, now)
    document = writer.document()
    by_hand = losses.changed_by_hand(store, conf, project_id)
    then = dict.fromkeys([*writer.losses, *writer.on_implied, *by_hand])
    if dormant := ", ".join(sorted(writer.dormant)):
        then[f"what drivers outside the chain have stored ({dormant})"] = None
    if not (present and now):
        return Exported(document, list(then), writer.key)
    at_present = [*now.on_implied, *losses.changed_by_hand(present, conf, project_id)]
    since = [f"{loss} (changed since)" for loss in at_present if loss not in then]
    return Exported(document, [*then, *since], writer.key)


class _Export:
    def __init__(
        self,
        store: Store,
        conf: cfg.ConfigOpts,
        project_id: str,
        viewer: str | None,
        now: "_Export | None" = None,
    ) -> None:
        self.losses: list[str] = []
        #: What has been set on the resources that get no entry.
        self.on_implied: list[str] = []
        #: The attributes that have values, but whose drivers are not in the chain.
        self.dormant: set[str] = set()
        self._now = now
        self._store = store
        self._project_id = project_id
        self._viewer = viewer
        self._default_segment = defaults.segment_ids(conf, store, project_id)
        self._default_l3_policy = defaults.l3_policy(conf)
        self._rows: dict[str, dict[str, Resource]] = {}
        self._keys: dict[str, str] = {}
        # The row that an entry would match, by its kind and its key.
        self._matched: dict[tuple[Kind, str], Resource] = {}
        # What the drivers will make again, given a file that leaves it out.
        self._implied: set[str] = set()
        # An implicit L3 policy with an entry, which the present has too.
        self._still_default: set[str] = set()
        for kind in kinds.KINDS.values():
            self._load(kind)

    def _load(self, kind: Kind) -> None:
        filters = declarable(kind, self._project_id)
        if kind in kinds.MAPPED:
            filters["implicit"] = [False]
        declared = self._store.extensions.of(kind)
        fields = (*declared.stored, "applied", tables.EXTENSION_VALUES)
        found = self._store.list(kind.name, filters, fields, self._viewer)
        rows = self._rows[kind.name] = {}
        for row in found:
            self.dormant.update(extension_values.dormant(declared, row))
            if self._is_implied(kind, row):
                self._implied.add(row["id"])
                self.on_implied += losses.of_implied(self._store, kind, row)
            elif kind not in kinds.MAPPED or all(
                self._can_name(target, id)
                for target, ids in kind.referenced(row).items()
                for id in ids
                if target != "router"
            ):
                rows[row["id"]] = row
        uses = collections.Counter(row["name"] for row in found if not row["implicit"])
        for id, row in rows.items():
            has_own_name = (
                row["name"].strip() and uses[row["name"]] == 1 and not row["implicit"]
            )
            key = row["name"] if has_own_name else self._successor(kind, row) or id
            self._keys[id] = key
            if kind is kinds.L3_POLICY and self._successor(kind, row):
                self._still_default.add(id)
            self._matched[kind, self._keys[id]] = self._matched[kind, id] = row

    def _counterpart(self, kind: Kind, key: str) -> Resource | None:
        """What an entry would match in the present, if the export is of the past."""
        return self._now._matched.get((kind, key)) if self._now else None

    def _present_ids(self, kind: Kind, **wanted: Any) -> list[str]:
        if not self._now:
            return []
        filters = {name: [value] for name, value in wanted.items()}
        return [row["id"] for row in self._now._store.list(kind.name, filters, ["id"])]

    def _successor(self, kind: Kind, row: Resource) -> str | None:
        """An implicit L3 policy's present id, as it may have been made anew since."""
        if kind is not kinds.L3_POLICY or not row["implicit"]:
            return None
        same = {"project_id": self._project_id, "implicit": True, "name": row["name"]}
        return next(iter(self._present_ids(kind, **same)), None)

    def _is_implied(self, kind: Kind, row: Resource) -> bool:
        default = self._default_l3_policy
        if not row["implicit"] or default is None or row.get("shared"):
            return False
        if self._counterpart(kind, self._successor(kind, row) or row["id"]):
            # It has been changed since, and only an entry can change it back.
            return False
        if kind is kinds.L3_POLICY:
            return (
                default.items() <= row.items()
                and list(row[SEGMENTS]) == self._default_segment
            )
        if kind is kinds.L2_POLICY:
            policy_id = row["l3_policy_id"]
            if policy_id in self._still_default:
                # An entry for one that is gone would make its group move.
                return not self._present_ids(kind, id=row["id"])
            return (
                policy_id in self._implied
                or self._keys.get(policy_id) == default["name"]
            )
        return False

    def _can_name(self, kind: str, id: str) -> bool:
        if id in self._keys or id in self._implied:
            return id in self._keys
        row = self._store.row(kinds.KINDS[kind], id)
        return bool(
            row["project_id"] != self._project_id
            and not (row["implicit"] and kinds.KINDS[kind] in kinds.MAPPED)
        )

    def key(self, kind: str, id: str) -> str:
        if id not in self._keys:
            name = self._store.row(kinds.KINDS[kind], id)["name"]
            namesakes = self._store.list(
                kind, {"name": [name]}, ["id"], self._project_id
            )
            self._keys[id] = name if name and namesakes == [{"id": id}] else id
        return self._keys[id]

    def document(self) -> dict[str, Any]:
        bodies = {
            name: {id: self._body(kinds.KINDS[name], row) for id, row in rows.items()}
            for name, rows in self._rows.items()
        }
        self._shorten_rules(bodies)
        for id, body in list(bodies["policy_target"].items()):
            group = bodies["policy_target_group"].get(
                self._rows["policy_target"][id]["policy_target_group_id"]
            )
            if group is not None and len(body) == 1:
                group.setdefault("targets", []).append(self._keys[id])
                del bodies["policy_target"][id]
        document: dict[str, Any] = {"version": VERSION, "project": self._project_id}
        for name, found in bodies.items():
            if found:
                document[kinds.KINDS[name].plural] = dict(
                    sorted((self._keys[id], body) for id, body in found.items())
                )
        return document

    def _body(self, kind: Kind, row: Resource) -> Resource:
        body = {}
        for attribute in attributes.keys(self._store.extensions.of(kind)).values():
            name = attribute.name
            if self._is_default(kind, name, row) and not self._stays(kind, name, row):
                continue
            value = self._with_names(kind, name, row)
            if value is not NotImplemented:
                body[SHORT_KEYS.get(name, file_key(name))] = value
            elif name == "fixed_ips":
                self.losses.append(f"the fixed_ips of {kind.describe(row)}")
        return body

    def _is_default(self, kind: Kind, name: str, row: Resource) -> bool:
        value = row[name]
        if name == SEGMENTS:
            was_named = not row["applied"] or SEGMENTS in row["applied"]["given"]
            return list(value) == self._default_segment and not (was_named and value)
        if name == "allocation_pools":
            return bool(value == subnets.pools_around_gateway(row, None))
        declared = self._store.extensions.of(kind)
        is_initial = value == declared.attributes[name].initial(row)
        return is_initial and name not in ("ip_pool", "cidr")

    def _stays(self, kind: Kind, name: str, row: Resource) -> bool:
        """Whether a later value would outlast a file that leaves the attribute out."""
        present = self._counterpart(kind, self._keys[row["id"]])
        if not (self._now and present) or name in resets.ADDRESSES:
            return False
        if present["applied"] and name in present["applied"]["given"]:
            return False
        if name == SEGMENTS:
            on = list(present[name])
            follows = present["applied"] and on == self._now._default_segment
            return on != list(row[name]) and not follows
        declared = self._store.extensions.of(kind)
        return bool(declared.differences({name: row[name]}, present))

    def _home_subnets(self, target: Resource) -> list[str]:
        """Those of the group that it was made in, and may have moved out of."""
        if not target["policy_target_group_id"]:
            return []
        own: list[str] = self._store.get(
            "policy_target_group", target["policy_target_group_id"], ["subnets"]
        )["subnets"]
        if not target["port_id"]:
            return own
        port = self._store.get("port", target["port_id"], ["fixed_ips"])
        used = [fixed["subnet_id"] for fixed in port["fixed_ips"]]
        if set(used) <= set(own):
            return own
        homes = self._store.list("policy_target_group", {"subnets": used}, ["subnets"])
        return [id for home in homes for id in home["subnets"]]

    def _fixed_ips(self, kind: Kind, row: Resource) -> Any:
        subnet_ids = [
            fixed["subnet_id"] for fixed in row["fixed_ips"] if fixed["subnet_id"]
        ]
        if kind is kinds.POLICY_TARGET:
            subnet_ids += self._home_subnets(row)
        if not all(self._can_name("subnet", id) for id in subnet_ids):
            return NotImplemented
        entries = []
        for fixed in row["fixed_ips"]:
            entry = {}
            if fixed["subnet_id"]:
                entry["subnet"] = self.key("subnet", fixed["subnet_id"])
            if fixed["ip_address"]:
                entry["ip_address"] = fixed["ip_address"]
            entries.append(entry)
        return entries

    def _outside_nat_pools(self, segment_id: str, given: list[str]) -> list[str]:
        """A gateway keeps its address in a later NAT pool, but cannot ask for it."""
        cidr = self._store.row(kinds.EXTERNAL_SEGMENT, segment_id)["cidr"]
        pools = self._store.list("nat_pool", {"external_segment_id": [segment_id]})
        slices = [pool["ip_pool"] for pool in pools if pool["ip_pool"] != cidr]
        is_inside = any(
            addresses.contains(pool_cidr, address)
            for pool_cidr in slices
            for address in given
        )
        return [] if is_inside else given

    def _still_to_be_had(self, segment_id: str, given: list[str]) -> list[str]:
        """An L3 policy that has no entry keeps an address that it has taken since."""
        if not self._now:
            return given
        # The segment may have been deleted and made again.
        key = self.key("external_segment", segment_id)
        if successor := self._counterpart(kinds.EXTERNAL_SEGMENT, key):
            segment_id = successor["id"]
        on_it = {SEGMENTS: [segment_id]}
        fields = ["id", "name", "project_id", "applied", SEGMENTS]
        for other in self._now._store.list("l3_policy", on_it, fields):
            taken = set(given).intersection(other[SEGMENTS][segment_id])
            if taken and not self._gives_way(other):
                self.losses.append(f"the address {min(taken)}, which has been taken")
                return []
        return given

    def _gives_way(self, present: Resource) -> bool:
        """Whether applying the export with --prune moves or deletes this L3 policy."""
        if present["project_id"] != self._project_id:
            return False
        keys = {self._keys[id] for id in self._rows["l3_policy"]}
        has_entry = not keys.isdisjoint((present["id"], present["name"]))
        return has_entry or bool(present["applied"] and present["applied"]["made"])

    def _with_names(self, kind: Kind, name: str, row: Resource) -> Any:
        """NotImplemented, if it refers to what the drivers will make again."""
        value = row[name]
        if name == "fixed_ips":
            return self._fixed_ips(kind, row)
        if name == "external_routes":
            return [
                {key: text for key, text in route.items() if text} for route in value
            ]
        reference = kind.references.get(name)
        if reference is None:
            return value
        if not all(self._can_name(reference.target, id) for id in reference.ids(value)):
            return NotImplemented
        names = [self.key(reference.target, id) for id in reference.ids(value)]
        if isinstance(reference, references.SegmentAddresses):
            kept = (
                self._outside_nat_pools(id, self._still_to_be_had(id, given))
                for id, given in value.items()
            )
            return dict(zip(names, kept, strict=True))
        return names[0] if isinstance(reference, references.One) else names

    def _shorten_rules(self, bodies: dict[str, dict[str, Resource]]) -> None:
        """Replace each rule that is just what an ``allow`` entry would make."""
        made: set[str] = set()
        for id, body in bodies["policy_rule_set"].items():
            if body.get("shared"):
                continue
            short = {
                rule_id: parts
                for rule_id in self._rows["policy_rule_set"][id]["policy_rules"]
                if (parts := self._made_by_allow(bodies, rule_id))
            }
            if short:
                body["allow"] = [self._keys[rule_id] for rule_id in short]
                allowed = set(body["allow"])
                body["policy_rules"] = [
                    name for name in body["policy_rules"] if name not in allowed
                ]
                if not body["policy_rules"]:
                    del body["policy_rules"]
                made.update(*short.values())
        for kind in ("policy_rule", "policy_classifier", "policy_action"):
            bodies[kind] = {
                id: body for id, body in bodies[kind].items() if id not in made
            }

    def _made_by_allow(
        self, bodies: dict[str, dict[str, Resource]], rule_id: str
    ) -> list[str]:
        """The ids of the rule, its classifier and its action, or nothing."""
        rule = self._rows["policy_rule"].get(rule_id)
        classifier = rule and self._rows["policy_classifier"].get(
            rule["policy_classifier_id"]
        )
        if not (rule and classifier):
            return []
        entry = traffic.of_classifier(classifier)
        is_plain = (
            self._keys[rule_id] == str(entry)
            and bodies["policy_rule"][rule_id]
            == {"policy_classifier": str(entry), "policy_actions": [ALLOW]}
            and bodies["policy_classifier"][classifier["id"]]
            == {
                key: value
                for key, value in reader.classifier_of(entry).items()
                if value
            }
            and bodies["policy_action"].get(rule["policy_actions"][0]) == {}
        )
        return [rule_id, classifier["id"], *rule["policy_actions"]] if is_plain else []
