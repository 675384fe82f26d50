"""Notes, without any query, which changes could bear on a guardrail."""

from gbp_lite.core.draft import Draft
from gbp_lite.model import kinds, subnets
from gbp_lite.model.schema import STAMPS, Resource
from gbp_lite.topology.affected import Affected
from gbp_lite.topology.policy import ById

_GROUP = kinds.POLICY_TARGET_GROUP
_NAMED = (_GROUP, kinds.POLICY_TARGET, kinds.EXTERNAL_POLICY)
_RULES = (kinds.POLICY_CLASSIFIER, kinds.POLICY_RULE, kinds.POLICY_RULE_SET)
_ROUTING = (kinds.EXTERNAL_SEGMENT, kinds.L3_POLICY, kinds.L2_POLICY)
# Any attribute that is not listed is taken to bear on traffic. A disabled port
# counts as enabled, so that enabling it is never refused.
_IDLE = {"description", "plugged", "admin_state_up", "mac_address", *STAMPS}
_LABELS = {"name", "tags", "shared"}
#: The attributes that say whose guardrails can name a resource.
OWNER = ("project_id", "shared")


class Doubts:
    """What a transaction has changed that could bear on a guardrail."""

    def __init__(self) -> None:
        self.is_empty = True
        self.guardrails: ById = {}
        #: Resources whose name has come or gone, in each state that they have had.
        self.named: list[Resource] = []
        #: Those of them whose name is new, and not just newly shared.
        self.renamed_ids: set[str] = set()
        #: The addresses that have come or gone, with their networks and projects.
        self.addresses: set[str] = set()
        self.network_ids: set[str] = set()
        self.project_ids: set[str] = set()
        self.group_ids: set[str] = set()
        self.subnet_ids: set[str] = set()
        self.floating_port_ids: set[str] = set()
        self.rules = Affected()
        self.routing = Affected()

    def note(self, draft: Draft) -> None:
        """Take in one create, update or delete."""
        changed = set(draft.kind.stored) - _IDLE
        states = [draft.current]
        if draft.original:
            changed = set(filter(draft.changed, changed))
            states = [draft.original, draft.current]
        if draft.kind in _NAMED and changed & {"name", "shared"}:
            self.is_empty = False
            if "name" in changed:
                self.renamed_ids.add(draft.id)
            self.named += [
                {key: state.get(key) for key in ("id", "name", *OWNER)}
                for state in states
            ]
        if draft.kind is _GROUP and changed and draft.operation != "delete":
            self.is_empty = False
            self.group_ids.add(draft.id)
        elif changed - _LABELS and self._note_effect(draft, states):
            self.is_empty = False

    def _note_effect(self, draft: Draft, states: list[Resource]) -> bool:
        """Returns whether it may have any."""
        kind, current = draft.kind, draft.current
        is_update, is_delete = bool(draft.original), draft.operation == "delete"
        if kind is kinds.GUARDRAIL and not is_delete:
            self.guardrails[draft.id] = current
        elif kind is kinds.POLICY_TARGET and is_update:
            self.group_ids.add(current["policy_target_group_id"])
        elif kind is kinds.SUBNET and is_update:
            self.subnet_ids.add(draft.id)
        elif kind is kinds.PORT and current["device_owner"] not in subnets.ROUTER_PORTS:
            self.network_ids.add(current["network_id"])
            self.project_ids.add(current["project_id"])
            self.addresses.update(
                fixed["ip_address"] for state in states for fixed in state["fixed_ips"]
            )
        elif kind is kinds.FLOATINGIP:
            self.project_ids.add(current["project_id"])
            self.addresses.add(current["floating_ip_address"])
            self.floating_port_ids.add(current["port_id"])
        elif kind in _RULES and (is_update or current.get("child_policy_rule_sets")):
            # The children of a rule set get wider when it goes.
            self.rules.add(kind.name, *states)
        elif (kind in _ROUTING and is_update) or (
            kind is kinds.EXTERNAL_POLICY and not is_delete
        ):
            self.routing.add(kind.name, *states)
        else:
            return False
        return True
