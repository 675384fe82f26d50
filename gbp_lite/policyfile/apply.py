"""Makes a project match a document, inside one open transaction."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from oslo_config import cfg

from gbp_lite import exceptions
from gbp_lite.core import integrity
from gbp_lite.core.lifecycle import Lifecycle
from gbp_lite.core.request import Actor
from gbp_lite.model import kinds
from gbp_lite.model.references import OnDelete
from gbp_lite.model.schema import Access, AttributeMap, Kind, Resource
from gbp_lite.model.text import quote
from gbp_lite.policyfile import (
    audit_mode,
    defaults,
    guardrails,
    homes,
    idle_ranges,
    resets,
)
from gbp_lite.policyfile.attempts import Attempts, OnRefusal
from gbp_lite.policyfile.contracts import Contracts
from gbp_lite.policyfile.document import (
    SIDES,
    Document,
    Entry,
    Mistake,
    Mistakes,
    Name,
    Place,
    file_key,
    names_in,
    substitute,
)
from gbp_lite.policyfile.matching import Matching
from gbp_lite.reach.visibility import Viewer

SEGMENTS = "external_segments"
CHILDREN = "child_policy_rule_sets"
_ON_SEGMENTS = (kinds.L3_POLICY, kinds.EXTERNAL_POLICY)
# Lists that are stored as they were given, although their order means nothing.
UNORDERED = ("cidrs", "except", "domains", "published_ports", "tags")


class _Shared(NamedTuple):
    kind: Kind
    id: str


class Application:
    """One try at applying a document. Raises ``Mistakes`` if it cannot be matched.

    After ``run``, ``warnings`` has the patterns and guardrail ends that match nothing,
    and ``cautions`` what is probably not meant, and audit mode.
    """

    def __init__(
        self,
        work: Lifecycle,
        conf: cfg.ConfigOpts,
        actor: Actor,
        document: Document,
        *,
        prune: bool,
        on_refusal: OnRefusal = OnRefusal.FAIL,
    ) -> None:
        self._work = work
        self._store = work.store
        self._conf = conf
        self._document = document
        self._actor = actor
        self._prunes = prune
        self._matching = Matching(
            work.store, document, Viewer(actor.viewer), prune=prune
        )
        self._doomed = self._matching.doomed
        self.ids = self._matching.ids
        self.unpruned = self._matching.unpruned
        self.warnings = list(set(self._matching.selection.unmatched))
        self.cautions = list(document.cautions)
        self._contracts = Contracts(work.store, self._matching, prune=prune)
        # Only what is already stored can be in the way of the usual order.
        has_history = self._matching.stored or self._doomed or self.unpruned
        self._attempts = Attempts(work, on_refusal if has_history else OnRefusal.FAIL)
        self._once_shared: list[_Shared] = []
        self._waiting = {kind: dict(found) for kind, found in document.entries.items()}
        self._waiting_parties = {
            kind.name: dict.fromkeys(self._contracts.beyond_the_file(kind))
            for kind in kinds.KINDS.values()
        }

    def run(self, advance: Callable[[], None] = lambda: None) -> None:
        """``advance`` is called after each entry."""
        old_default = defaults.segment_ids(
            self._conf, self._store, self._document.project
        )
        # Going backwards too unravels a chain, such as addresses that each move up.
        for backwards in itertools.cycle((False, True)):
            before = self._progress()
            self._attempts.refusals.clear()
            self._round(old_default, advance, backwards)
            if not (self._attempts.refusals or self._left()):
                break
            if self._progress() == before and not backwards:
                raise self._explained(self._attempts.refusals[0])
        self._check_publications()
        self._unshare_implied()
        self._contracts.remember()
        applied = self._store, self._document, self.ids
        self.warnings += guardrails.unmatched_ends(*applied)
        self.warnings.sort()
        self.cautions += idle_ranges.warnings(*applied)
        self.cautions += audit_mode.warnings(*applied)
        self.cautions.sort()

    def _check_publications(self) -> None:
        """The commit would refuse a clash too, but could not say where it is."""
        try:
            self._work.publications.check()
        except exceptions.PublishedPortInUse as error:
            for entry in self._document.entries[kinds.POLICY_TARGET.name].values():
                if self.ids[entry.key] == error.target_id:
                    with _blamed_on(entry.place, str(entry)):
                        raise
            raise

    def _unshare_implied(self) -> None:
        """What an ``allow`` list once shared stays so while others need it."""
        for kind, id in sorted(
            self._once_shared, key=lambda shared: -kinds.RANK[shared.kind.name]
        ):
            if not integrity.needs_shared(self._store, kind, self._store.row(kind, id)):
                self._work.update(self._actor, kind.name, id, {"shared": False})

    def _left(self) -> int:
        entries = sum(map(len, self._waiting.values()))
        return entries + sum(map(len, self._waiting_parties.values()))

    def _progress(self) -> tuple[int, int]:
        return self._work.log.next, self._left()

    def _round(
        self, old_default: list[str], advance: Callable[[], None], backwards: bool
    ) -> None:
        """Try once all that is left to do."""
        # Making room first lets a renamed entry keep its pool or its address.
        self._prune_unused()
        for kind in kinds.KINDS.values():
            # After the L3 policies' entries, which may name addresses on it.
            if kind is kinds.L2_POLICY:
                self._follow_default_segment([])
            notes: dict[str, Any] = {}
            waiting = self._waiting[kind.name]
            for entry in sorted(waiting.values(), key=self._order, reverse=backwards):
                if self._is_ready(entry.key, entry.attributes):
                    with self._attempts.step(), _blamed_on(entry.place, str(entry)):
                        notes.update(self._apply(entry))
                        del waiting[entry.name]
                        advance()
            self._store.annotate(kind, "applied", notes)
            self._update_parties_beyond_the_file(kind)
        for kind in reversed(kinds.KINDS.values()):
            if kind is kinds.NAT_POOL and old_default:
                self._follow_default_segment(old_default)
            doomed = [id for id, its_kind in self._doomed.items() if its_kind is kind]
            for id in doomed:
                self._prune(kind, id)

    def _is_ready(self, key: Name, given: Resource) -> bool:
        needed = itertools.chain(names_in(given), self._contracts.rule_sets_of(key))
        return not self._attempts.defers or all(name in self.ids for name in needed)

    def _update_parties_beyond_the_file(self, kind: Kind) -> None:
        """They get no note of their own, so the file does not adopt them."""
        waiting = self._waiting_parties[kind.name]
        for key in [key for key in waiting if self._is_ready(key, {})]:
            id = self._matching.party_ids[key]
            stored = self._store.get(kind.name, id, ["id", "name", *SIDES.values()])
            asked = self._contracts.completed(key, {}, stored)
            rule_set = next(self._contracts.rule_sets_of(key), None)
            place = rule_set.place if rule_set else self._document.place
            with self._attempts.step(), _blamed_on(place, kind.describe(stored)):
                if altered := kind.differences(asked, stored):
                    self._work.update(self._actor, kind.name, id, altered)
                del waiting[key]

    def _explained(self, error: exceptions.GroupPolicyError) -> Exception:
        is_forbidden = isinstance(error.__cause__, exceptions.PolicyNotAuthorized)
        if isinstance(error, Mistakes) and not is_forbidden:
            return Mistakes([*error.mistakes, *self._matching.possible_renames()])
        return error

    def _order(self, entry: Entry) -> tuple[bool, bool, bool, str]:
        """By name, not by place in the file, except where some must go first."""
        given = entry.attributes
        is_parent = bool(given.get(CHILDREN))
        # Its old parent must let go before it can take children itself.
        was_child = False
        if is_parent and (id := self.ids.get(entry.key)):
            stored = self._store.get(entry.kind.name, id, ["parent_id"])
            was_child = bool(stored["parent_id"])
        segments = given.get(SEGMENTS)
        names_address = (
            given.get("fixed_ips")
            or given.get("floating_ip_address")
            or (isinstance(segments, dict) and any(segments.values()))
        )
        return is_parent, was_child, not names_address, entry.name

    def _apply(self, entry: Entry) -> dict[str, Any]:
        """Returns what to remember about the resource, if that has changed."""
        kind = entry.kind
        given = substitute(entry.attributes, self.ids.__getitem__)
        stored = self._matching.stored.get(entry.key)
        if stored and self._has_lost_its_port(kind, stored):
            self._work.delete(self._actor, kind.name, stored["id"])
            stored = None
        if stored is None:
            id = self.ids[entry.key] = self._create(entry, given)
            return {id: {"made": True, "given": sorted(given)}}
        return self._update(entry, given, stored)

    def _create(self, entry: Entry, given: Resource) -> str:
        kind = entry.kind.name
        asked = {"name": entry.name, **self._contracts.completed(entry.key, given, {})}
        home = None
        if entry.kind is kinds.POLICY_TARGET:
            home = homes.elsewhere(self._store, asked)
        if home is None:
            return str(self._work.create(self._actor, kind, asked)["id"])
        at_home = asked | {homes.GROUP_ID: home["id"]}
        id = str(self._work.create(self._actor, kind, at_home)["id"])
        self._work.update(
            self._actor, kind, id, {homes.GROUP_ID: asked[homes.GROUP_ID]}
        )
        remark = (
            f"{entry} has an address of group {quote(home['name'])}, so it is made "
            "there and then moved"
        )
        self.cautions.append(Mistake(entry.place, remark))
        return id

    def _update(
        self, entry: Entry, given: Resource, stored: Resource
    ) -> dict[str, Any]:
        kind, id = entry.kind, stored["id"]
        declared = self._store.extensions.of(kind)
        if id in self._work.updated:
            # An earlier step has changed it on the side.
            stored = self._store.get(kind.name, id, (*declared.stored, "applied"))
        before = stored["applied"] or {"made": False, "given": []}
        was_shared = "shared" in before["given"] and stored["shared"]
        if entry.is_implied and was_shared and "shared" not in given:
            given = given | {"shared": True}
            self._once_shared.append(_Shared(kind, id))
        cleared = {
            name: self._default(kind, name, stored)
            for name in (*before["given"], *entry.emptied)
            if name not in given and name in declared.attributes
        }
        asked = self._contracts.completed(entry.key, cleared | given, stored)
        if altered := _differences(declared, asked, stored):
            _require_updatable(declared, altered)
            self._work.update(self._actor, kind.name, id, altered)
        # What a driver outside the chain has added is reset once it is back.
        dormant = [name for name in before["given"] if name not in declared.attributes]
        note = before | {"given": sorted([*given, *dormant])}
        return {} if note == stored["applied"] else {id: note}

    def _has_lost_its_port(self, kind: Kind, stored: Resource) -> bool:
        if (
            kind is not kinds.POLICY_TARGET
            or stored["port_id"]
            or not stored["policy_target_group_id"]
        ):
            return False
        group = self._store.get(
            "policy_target_group", stored["policy_target_group_id"], ["subnets"]
        )
        return bool(group["subnets"] and (stored["applied"] or {}).get("made"))

    def _default(self, kind: Kind, name: str, stored: Resource) -> Any:
        if name == SEGMENTS:
            return _segments(kind, self._default_segment())
        return resets.value(self._work, kind, name, stored)

    def _default_segment(self) -> list[str]:
        return defaults.segment_ids(
            self._conf, self._store, self._document.project, self._doomed
        )

    def _follow_default_segment(self, old: list[str]) -> None:
        """Move what never named a segment along with the default one."""
        new = self._default_segment()
        if new == old:
            return
        for kind in _ON_SEGMENTS:
            for id in self._never_named_a_segment(kind, old):
                with self._attempts.step():
                    moved = {SEGMENTS: _segments(kind, new)}
                    self._work.update(self._actor, kind.name, id, moved)

    def _never_named_a_segment(self, kind: Kind, now_on: list[str]) -> Iterator[str]:
        entries = self._document.entries[kind.name].values()
        naming = {
            self.ids.get(entry.key) for entry in entries if SEGMENTS in entry.attributes
        }
        own = {"project_id": [self._document.project]}
        fields = ["id", "implicit", "applied", SEGMENTS]
        for row in self._store.list(kind.name, own, fields):
            id, note = row["id"], row["applied"]
            follows = SEGMENTS not in note["given"] if note else row["implicit"]
            # An export may have named its segments, in an entry that is now gone.
            follows = follows or (row["implicit"] and self._prunes)
            stays = id not in naming and id not in self._doomed
            if follows and stays and list(row[SEGMENTS]) == now_on:
                yield id

    def _prune_unused(self) -> None:
        doomed = self._doomed
        # An implicit policy goes with its last user, even if it has an entry.
        keeps_users = any(row["implicit"] for row in self._matching.stored.values())
        for id in sorted(doomed, key=lambda id: -kinds.RANK[doomed[id].name]):
            kind = doomed[id]
            if keeps_users and kind in (kinds.POLICY_TARGET_GROUP, kinds.L2_POLICY):
                continue
            users = self._store.first_referrers(kind, id)
            is_unused = all(
                reference.on_delete is OnDelete.DETACH for _, _, reference, _ in users
            )
            # Whether a NAT pool is needed shows only once the groups are done.
            if is_unused and kind is not kinds.NAT_POOL:
                self._prune(kind, id)
            elif kind is kinds.POLICY_RULE_SET:
                with self._attempts.step():
                    self._work.update(self._actor, kind.name, id, {CHILDREN: []})

    def _prune(self, kind: Kind, id: str) -> None:
        with self._attempts.step():
            try:
                if self._store.exists(kind, id):
                    self._work.delete(self._actor, kind.name, id)
            except exceptions.ResourceInUse as error:
                if moved := self._matching.moved_out_of(id):
                    problem = f"cannot prune: {error} ({error.type})"
                    raise Mistakes([Mistake(moved.place, problem)]) from error
                raise type(error)(f"cannot prune: {error}") from None
            del self._doomed[id]


def _differences(kind: AttributeMap, asked: Resource, stored: Resource) -> Resource:
    return {
        name: value
        for name, value in kind.differences(asked, stored).items()
        if name not in UNORDERED or set(value) != set(stored[name])
    }


def _require_updatable(kind: AttributeMap, names: Iterable[str]) -> None:
    for name in names:
        if not kind.attributes[name].access & Access.UPDATE:
            raise exceptions.HTTPBadRequest(
                f"{file_key(name)} cannot be changed in place; apply the file with "
                "--prune and without this entry and what uses it, and then put "
                "them back"
            )


def _segments(kind: Kind, ids: list[str]) -> Any:
    return {id: [] for id in ids} if kind is kinds.L3_POLICY else ids


@contextlib.contextmanager
def _blamed_on(place: Place, subject: str) -> Iterator[None]:
    try:
        yield
    except exceptions.DatabaseError:
        raise
    except exceptions.GroupPolicyError as error:
        prefix = "" if str(error).startswith(subject) else f"{subject}: "
        raise Mistakes([Mistake(place, f"{prefix}{error} ({error.type})")]) from error
