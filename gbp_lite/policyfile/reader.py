"""Turns files into one document, collecting every mistake on the way."""

import contextlib
import os
import pathlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from gbp_lite import exceptions
from gbp_lite.model import kinds, subnets, validators, values
from gbp_lite.model.extensions import Extensions
from gbp_lite.model.schema import Access, Kind, Resource, hint_for_key
from gbp_lite.model.text import quote
from gbp_lite.model.traffic import Traffic, stray_numbers
from gbp_lite.policyfile import attributes, limits, mappings, tree
from gbp_lite.policyfile.document import (
    ALLOW,
    DEFAULT_PROJECT,
    VERSION,
    Document,
    Entry,
    Expectation,
    Mistake,
    Mistakes,
    Name,
    Place,
    Selector,
    file_key,
)
from gbp_lite.policyfile.tree import Node

# A path, or the content itself.
Source = str | Mapping[str, Any]

_SUFFIXES = (".yaml", ".yml", ".json")
_COLLECTIONS = {kind.plural: kind for kind in kinds.KINDS.values()}
_TOP_LEVEL = ("version", "project", "expect", *_COLLECTIONS)
_END = values.Text(values.END.length)
_NAME = kinds.PORT.attributes["name"]


def read(
    sources: Sequence[Source],
    default_project: str = DEFAULT_PROJECT,
    project: str | None = None,
    extensions: Extensions | None = None,
) -> Document:
    """Raises ``Mistakes`` if a source cannot be read at all.

    :param default_project: the project, unless a source names one.
    :param project: the project, whatever the sources name.
    :param extensions: the attributes that drivers add.
    """
    reader = _Reader(default_project, extensions or Extensions())
    mistakes = reader.document.mistakes
    unreadable: list[Mistake] = []
    expanded = list(_expanded(sources))
    texts = _loaded((path for _, path in expanded if isinstance(path, str)), unreadable)
    for position, source in expanded:
        try:
            if isinstance(source, str):
                roots = tree.build(source, texts.pop(source, ""), mistakes)
            else:
                name = mappings.ROOT
                if len(sources) > 1:
                    name += f"[{position}]"
                roots = mappings.read(source, name, mistakes)
        except Mistakes as error:
            unreadable += error.mistakes
            continue
        for root in roots:
            if not root.is_null:
                reader.read(root)
    if not (unreadable or reader.has_content):
        # With --prune, a file that was cut to nothing would delete everything.
        first = sources[0] if isinstance(sources[0], str) else mappings.ROOT
        problem = "there is no policy here; an empty one is `version: 1`"
        unreadable.append(Mistake(Place(first, 0), problem))
    if unreadable:
        raise Mistakes(unreadable + mistakes)
    reader.add_allowed_traffic()
    mistakes += _bad_parents(reader.document)
    if project is not None:
        reader.document.project = project
    return reader.document


def _loaded(paths: Iterable[str], unreadable: list[Mistake]) -> dict[str, str]:
    """All are measured before any is built, so that a refusal comes cheaply."""
    texts = {}
    for path in paths:
        try:
            texts[path] = tree.load(path)
        except limits.Exceeded as error:
            raise Mistakes(unreadable + error.mistakes) from None
        except Mistakes as error:
            unreadable += error.mistakes
    return texts


def _expanded(sources: Sequence[Source]) -> Iterator[tuple[int, Source]]:
    """Each by position, with a directory's files in its place and no file twice."""
    seen = set()
    for position, source in enumerate(sources):
        if not isinstance(source, str):
            yield position, source
            continue
        paths = [source]
        if os.path.isdir(source):
            listed = sorted(pathlib.Path(source).glob("[!.]*"))
            paths = [str(path) for path in listed if path.suffix.lower() in _SUFFIXES]
        for path in paths:
            if (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                yield position, path


class _Reader:
    def __init__(self, project_id: str, extensions: Extensions) -> None:
        self.document = Document(project_id, extensions=extensions)
        self._keys = {
            kind: attributes.keys(extensions.of(kind)) for kind in kinds.KINDS.values()
        }
        self.has_content = False
        self._project_place: Place | None = None
        # Each entry of an ``allow`` list, where it first stands, and if shared.
        self._allowed: dict[Traffic, tuple[Place, bool]] = {}

    def _mistake(self, place: Place, message: str) -> None:
        self.document.mistakes.append(Mistake(place, message))

    @contextlib.contextmanager
    def _at(self, place: Place, subject: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, exceptions.BadRequest) as error:
            self._mistake(place, f"{subject}: {error}")

    def _mapping(
        self, node: Node, subject: str, known: Collection[str] | None
    ) -> dict[str, tuple[Place, Node]]:
        if not isinstance(node.value, dict):
            if not node.is_null and node.value != []:
                shape = (
                    "names to their attributes" if known is None else "keys to values"
                )
                self._mistake(
                    node.place,
                    f"{subject}: expected a mapping of {shape}, not "
                    f"{quote(node.value)}",
                )
            return {}
        if known is None:
            return node.value
        for key, (place, _) in node.value.items():
            if key not in known:
                self._mistake(
                    place, f"{subject}: unknown key {quote(key)}{_hint(key, known)}"
                )
        return {key: value for key, value in node.value.items() if key in known}

    def read(self, root: Node) -> None:
        if not self.has_content:
            self.document.place = Place(root.place.path, 0)
        self.has_content = True
        given = self._mapping(root, "policy file", _TOP_LEVEL)
        for key, (place, node) in given.items():
            if key == "version":
                if node.value not in (str(VERSION), f"{VERSION}.0"):
                    self._mistake(
                        place,
                        f"version {quote(node.value)} is not supported; this release "
                        f"reads version {VERSION}",
                    )
            elif key == "project":
                with self._at(place, key):
                    self._project(place, node)
            elif key == "expect":
                for item in attributes.items(node):
                    self._expectation(item)
            else:
                for name, (at, body) in self._mapping(node, key, None).items():
                    self._entry(_COLLECTIONS[key], name, at, body)

    def _project(self, place: Place, node: Node) -> None:
        project = values.PROJECT.parse(attributes.text(node, "a name"))
        if node.is_null or not project or project != project.strip():
            raise ValueError(
                "give a name without spaces around it, or leave the key out"
            )
        if self._project_place and project != self.document.project:
            raise ValueError(
                f"{self._project_place} names another; files read together share one "
                "project"
            )
        self.document.project, self._project_place = project, place

    def _expectation(self, node: Node) -> None:
        given = self._mapping(node, "expect", ("from", "to", "allow", "deny"))
        nodes = {key: value for key, (_, value) in given.items()}
        with self._at(node.place, "expect"):
            verbs = given.keys() & {"allow", "deny"}
            lists = {verb: attributes.items(nodes[verb]) for verb in verbs}
            if not ({"from", "to"} <= given.keys() and lists and all(lists.values())):
                raise ValueError("an entry needs from, to, and allow or deny")
            source = _end(nodes["from"], "one name or address")
            destination = _end(nodes["to"], "one name or address")
            for verb, entries in sorted(lists.items()):
                for item in entries:
                    traffic = Traffic.parse(
                        attributes.text(item, "the likes of tcp/80")
                    )
                    self.document.expectations.append(
                        Expectation(
                            source, destination, verb == "allow", traffic, node.place
                        )
                    )

    def _add(self, entry: Entry) -> None:
        try:
            if not _NAME.parse(entry.name).strip():
                raise ValueError("it is blank")
        except ValueError as error:
            self._mistake(entry.place, f"the name of {entry}: {error}")
        first = self.document.entries[entry.kind.name].setdefault(entry.name, entry)
        if first is not entry:
            self._mistake(
                entry.place, f"{entry} is defined twice, first at {first.place}"
            )

    def _entry(self, kind: Kind, name: str, place: Place, body: Node) -> None:
        entry = Entry(kind, name, {}, place)
        self._add(entry)
        before = len(self.document.mistakes)
        short_forms = attributes.SHORT_FORMS.get(kind, ())
        reported = [each.name for each in self.document.extensions.of(kind).reported]
        known = [*self._keys[kind], *kind.unsupported, *short_forms, *reported]
        given = self._mapping(body, str(entry), known)
        for key, (at, node) in given.items():
            if key in kind.unsupported:
                self._mistake(at, f"{entry}: {key} is not supported")
            elif key in reported:
                self._mistake(at, f"{entry}: {key} is read-only")
            elif key not in short_forms:
                self._attribute(entry, key, at, node)
        for key in short_forms:
            if key in given:
                _, listed = given[key]
                self._short_form(entry, key, listed)
        self._require_short_lists(entry)
        if len(self.document.mistakes) == before:
            with self._at(place, str(entry)):
                _check_alone(entry)

    def _require_short_lists(self, entry: Entry) -> None:
        """Two keys may add to one list, as ``allow`` and ``policy_rules`` do."""
        for name, value in entry.attributes.items():
            if isinstance(value, list) and len(value) > values.MOST_ITEMS:
                self._mistake(
                    entry.place,
                    f"{entry}: {name}: more than {values.MOST_ITEMS:,} entries",
                )

    def _attribute(self, entry: Entry, key: str, place: Place, node: Node) -> None:
        attribute = self._keys[entry.kind][key]
        try:
            value = attributes.read(attribute, node)
        except (ValueError, exceptions.BadRequest) as error:
            if isinstance(error, ValueError):
                place = attributes.place_of_fault(attribute, node, place)
            self._mistake(place, f"{entry}: {key}: {error}")
            return
        if attribute.name in entry.attributes:
            value = list(dict.fromkeys(entry.attributes[attribute.name] + value))
        # Only with segments, and maybe to a driver, does empty differ from absent.
        is_meant = attribute.driver or attribute.name == "external_segments"
        if value or value != attribute.default or is_meant:
            entry.attributes[attribute.name] = value
        else:
            entry.emptied += (attribute.name,)

    def _short_form(self, entry: Entry, key: str, listed: Node) -> None:
        if key == "allow":
            self._allow(entry, listed)
            return
        for item in attributes.items(listed):
            with self._at(item.place, f"{entry}: {key}"):
                if key == "targets":
                    self._target(entry, item)
                else:
                    text = _end(item, "a name, a pattern or a tag")
                    selector = Selector(entry.key, key, text, item.place)
                    self.document.selectors.append(selector)

    def _caution(self, place: Place, message: str) -> None:
        self.document.cautions.append(Mistake(place, message))

    def _target(self, group: Entry, item: Node) -> None:
        name = attributes.text(item, "a name")
        if re.fullmatch(r"\d+(\.\d+){3}", name):
            self._caution(
                item.place,
                f"{group}: targets: {name} is taken as a name; to choose an address, "
                "give the target fixed_ips under policy_targets",
            )
        self._add(
            Entry(
                kinds.POLICY_TARGET,
                name,
                {"policy_target_group_id": group.key},
                item.place,
            )
        )

    def _allow(self, rule_set: Entry, listed: Node) -> None:
        rule_set.emptied += ("policy_rules",)
        rules = dict.fromkeys(rule_set.attributes.get("policy_rules", ()))
        is_shared = rule_set.attributes.get("shared", False)
        items = list(attributes.items(listed))
        strays = dict(
            stray_numbers(
                item.value if isinstance(item.value, str) else "" for item in items
            )
        )
        for index, item in enumerate(items):
            with self._at(item.place, f"{rule_set}: allow"):
                traffic = _traffic(item, strays.get(index))
                if index in strays:
                    self._caution(item.place, f"{rule_set}: allow: {strays[index]}")
                place, shared = self._allowed.get(traffic, (item.place, False))
                self._allowed[traffic] = place, shared or is_shared
                rules.setdefault(Name("policy_rule", str(traffic), item.place))
            if len(rules) > values.MOST_ITEMS:
                break
        if rules:
            rule_set.attributes["policy_rules"] = list(rules)

    def add_allowed_traffic(self) -> None:
        """Spell out the classifiers, rules and action behind ``allow`` lists."""
        if not self._allowed:
            return
        first, _ = next(iter(self._allowed.values()))
        any_shared = any(shared for _, shared in self._allowed.values())
        action = self._stand_on(
            kinds.POLICY_ACTION, ALLOW, {"action_type": "allow"}, first, any_shared
        )
        for traffic, (place, shared) in self._allowed.items():
            classifier = self._stand_on(
                kinds.POLICY_CLASSIFIER,
                str(traffic),
                classifier_of(traffic),
                place,
                shared,
            )
            rule = {
                "policy_classifier_id": classifier,
                "policy_actions": [action],
                "enabled": True,
            }
            self._stand_on(kinds.POLICY_RULE, str(traffic), rule, place, shared)

    def _stand_on(
        self, kind: Kind, name: str, meant: Resource, place: Place, shared: bool
    ) -> Name:
        sharing = {"shared": True} if shared else {}
        made = Entry(kind, name, meant | sharing, place, is_implied=True)
        entry = self.document.entries[kind.name].setdefault(name, made)
        if any(
            entry.attributes.get(key, kind.attributes[key].default) != meant[key]
            for key in meant
        ):
            self._mistake(
                entry.place,
                f"{entry} differs from what the allow list at {place} means by that "
                "name; rename it",
            )
        return entry.key


def classifier_of(traffic: Traffic) -> Resource:
    """The attributes of the classifier that an ``allow`` entry stands for."""
    ports = ":".join(map(str, dict.fromkeys(traffic.ports))) if traffic.ports else None
    return {"protocol": traffic.protocol, "port_range": ports, "direction": "in"}


def _end(node: Node, what: str) -> str:
    """A name or a pattern, of no greater length than a guardrail's may have."""
    return str(_END.parse(attributes.text(node, what)))


def _bad_parents(document: Document) -> Iterator[Mistake]:
    """A child of two would move to whichever came last, on every run."""
    parents: dict[Name, Entry] = {}
    for entry in document.entries["policy_rule_set"].values():
        for child in entry.attributes.get("child_policy_rule_sets", ()):
            if parents.setdefault(child, entry) is not entry:
                yield Mistake(
                    child.place,
                    f"rule set {child.name!r} is already a child of {parents[child]}",
                )
    for child, parent in parents.items():
        defined = document.entries[child.kind].get(child.name)
        if defined and defined.attributes.get("child_policy_rule_sets"):
            yield Mistake(
                child.place,
                f"rule set {child.name!r} has children, so it cannot be a child "
                f"of {parent}",
            )


def _traffic(item: Node, advice: str | None) -> Traffic:
    """``advice`` knows the protocol that a port was meant to have."""
    try:
        return Traffic.parse(attributes.text(item, "the likes of tcp/80"))
    except exceptions.HTTPBadRequest:
        if advice:
            raise ValueError(advice) from None
        raise


def _hint(key: str, known: Collection[str]) -> str:
    if key == "deny" and "allow" in known:
        return "; rule sets only allow, and a guardrail keeps traffic shut"
    if key.endswith("_id") and file_key(key) in known:
        return f"; write {file_key(key)!r}, and give a name"
    labelled = {
        f"{kind.label.lower().replace(' ', '_')}s": kind.plural
        for kind in _COLLECTIONS.values()
    }
    return hint_for_key(labelled.get(key, key), known)


def _check_alone(entry: Entry) -> None:
    """The refusals that need nothing stored, so that they are reported together."""
    kind = entry.kind
    for name in kind.settable(Access.CREATE):
        if kind.attributes[name].required and name not in entry.attributes:
            raise ValueError(f"{file_key(name)} is required")
    if kind is kinds.SUBNET and {"cidr", "allocation_pools"} <= entry.attributes.keys():
        subnets.check(kind.new(entry.attributes))
    alone = validators.ALONE.get(kind.name)
    if (
        alone
        and not (kind is kinds.L3_POLICY and "ip_pool" not in entry.attributes)
        and "subnet_id" not in entry.attributes
    ):
        alone(kind.new(entry.attributes))
