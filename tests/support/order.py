"""Checks a driver's postcommit calls against the contract."""


def _ids_in(value):
    if isinstance(value, dict):
        return {*value, *_ids_in(list(value.values()))}
    if isinstance(value, list):
        return {id for item in value for id in _ids_in(item)}
    return {value}


_REFERENCES = (
    "l3_policy_id",
    "l2_policy_id",
    "network_id",
    "policy_target_group_id",
    "port_id",
    "routers",
    "external_segments",
    "fixed_ips",
    "subnet_id",
    "policy_classifier_id",
    "policy_actions",
    "provided_policy_rule_sets",
    "consumed_policy_rule_sets",
    "child_policy_rule_sets",
)


def replay(calls, *, supersedes=False):
    """The state that the calls leave, by id. Raises if one is out of order.

    Each call is (operation, kind, current). A call may repeat. With
    ``supersedes``, a delete may have cancelled a resource's other changes.
    """
    known = {current["id"] for _, _, current in calls}
    deleted_sometime = {
        current["id"] for operation, _, current in calls if operation == "delete"
    }
    state, gone = {}, set()
    for operation, kind, current in calls:
        id, where = current["id"], f"{operation} of {kind} {current['id']}"
        needs = _ids_in([current.get(name) for name in _REFERENCES]) & known
        if operation == "delete":
            assert supersedes or id in state or id in gone, f"{where} before its create"
            users = [other for other, (_, theirs) in state.items() if id in theirs]
            assert not users, f"{where} while {users} refer to it"
            state.pop(id, None)
            gone.add(id)
            continue
        assert id not in gone, f"{where} after its delete"
        last = state[id][0]["revision_number"] if id in state else 0
        assert last or operation == "create", f"{where} before its create"
        assert current["revision_number"] - last in (0, 1), (
            f"{where} skips or goes back"
        )
        missing = needs - state.keys() - (deleted_sometime if supersedes else set())
        assert not missing, f"{where} before the create of {missing}"
        state[id] = current, needs
    return {id: current["revision_number"] for id, (current, _) in state.items()}


def stored(everything):
    return {
        one["id"]: one["revision_number"]
        for found in everything.values()
        for one in found
    }
