"""What a router's ruleset should be, in parts that change on their own. No I/O."""

import hashlib
from collections.abc import Collection, Mapping

from gbp_lite.agent import desired
from gbp_lite.agent.firewall import grants, render, script
from gbp_lite.agent.firewall.script import Part
from gbp_lite.model.text import quote

_Key = tuple[str, str]


class Ruleset:
    """Each rule set, each plugged port and each port's translations is a part."""

    def __init__(self, router: desired.Router) -> None:
        #: Stands for the whole, whatever the changes were that led to it.
        self.digest = 0
        self._router = router
        self._numbers = grants.Numbers(router.topology)
        self._parts: dict[_Key, Part] = {}
        self._labels: dict[_Key, str] = {}

    def whole(self) -> Part:
        """All the parts in one."""
        return {
            item: text for part in self._parts.values() for item, text in part.items()
        }

    def update(
        self,
        changes: desired.Changes,
        plugged: Mapping[str, desired.Port],
        port_ids: Collection[str],
    ) -> tuple[str, list[str]]:
        """Returns the script for the difference, and the names of what differs.

        :param port_ids: those that may have changed, or come or gone, in ``plugged``.
        """
        old: Part = {}
        new: Part = {}
        labels = []
        for key, (part, label) in self._render(changes, plugged, port_ids).items():
            before = self._parts.pop(key, {})
            former_label = self._labels.pop(key, "")
            if part:
                self._parts[key], self._labels[key] = part, label
            if part != before:
                old |= before
                new |= part
                labels.append(label or former_label)
        for item, text in old.items() ^ new.items():
            hashed = hashlib.blake2b(" ".join([*item, text]).encode(), digest_size=16)
            self.digest ^= int.from_bytes(hashed.digest())
        return script.difference(old, new), labels

    def _render(
        self,
        changes: desired.Changes,
        plugged: Mapping[str, desired.Port],
        port_ids: Collection[str],
    ) -> dict[_Key, tuple[Part, str]]:
        router = self._router
        rendered: dict[_Key, tuple[Part, str]] = {}
        rule_set_ids = set(changes.rule_set_ids)
        needs_joins = changes.topology
        if changes.topology:
            before = self._numbers.groups
            self._numbers = grants.Numbers(router.topology)
            after = self._numbers.groups
            # A group's number changes only if its hash collides with another's.
            if any(before[id] != after[id] for id in before.keys() & after.keys()):
                port_ids = {*port_ids, *plugged}
            rule_set_ids.update(router.rule_sets)
            rendered["frame", ""] = render.frame(router, self._numbers), "the router"
        for id in rule_set_ids:
            part, label = {}, ""
            if opened := router.rule_sets.get(id):
                part = grants.rule_set(id, opened, router.topology)
                label = f"rule set {quote(opened.name)}"
            rendered["rule set", id] = part, label
            needs_joins |= part.keys() != self._parts.get(("rule set", id), {}).keys()
        if needs_joins:
            rendered["joins", ""] = grants.joins(router, self._numbers), "the groups"
        for id in port_ids:
            rendered["port", id] = {}, ""
            if port := plugged.get(id):
                rendered["port", id] = render.port(port, self._numbers), port.label
        for id in changes.refloated:
            translations = router.translations.get(id, ())
            label = " and ".join(floating for _, floating, _ in translations)
            rendered["floating", id] = render.translations(translations), label
        if changes.topology or changes.relays:
            rendered["published", ""] = render.published(router), "the published ports"
        rendered["withheld", ""] = render.withheld(router), "the probed addresses"
        return rendered
