from gbp_lite import exceptions
from tests.support import base

load_tests = base.load_tests

NAMES = [
    "web",
    "Web",
    "web ",
    "wéb",
    "we\u0301b",
    "😀",
    "😁",
    "'; DROP TABLE ports; --",
    "%",
    "ß",
    "ss",
]


class QueriesTest(base.EveryDatabase):
    def test_names_compare_and_sort_exactly(self):
        for name in NAMES:
            self.create("policy_action", name, project_id=name)
        for name in NAMES:
            self.assertEqual(name, self.one("policy_action", name=[name])["name"])
            self.assertEqual(
                name, self.one("policy_action", by=base.member(name))["name"]
            )
        found = self.plugin.list(self.admin, "policy_action", sorts=[("name", True)])
        self.assertEqual(sorted(NAMES), [one["name"] for one in found])

    def test_paging_in_any_order_with_nulls_and_ties(self):
        for index in range(9):
            self.create(
                "policy_classifier",
                str(index),
                protocol=[None, "udp", "tcp"][index % 3],
                shared=index > 4,
            )
        sorts = [("protocol", False), ("shared", True)]
        whole = self.plugin.list(self.admin, "policy_classifier", sorts=sorts)
        self.assertEqual("147258036", "".join(one["name"] for one in whole))
        paged = []
        while page := self.plugin.list(
            self.admin,
            "policy_classifier",
            sorts=sorts,
            limit=2,
            marker=paged[-1]["id"] if paged else None,
        ):
            paged += page
        self.assertEqual(whole, paged)
        back = self.plugin.list(
            self.admin,
            "policy_classifier",
            sorts=sorts,
            limit=3,
            marker=whole[5]["id"],
            page_reverse=True,
        )
        self.assertEqual(whole[2:5], back)

    def test_filters(self):
        group, other = self.group(), self.group("other")
        target = self.target(group)
        for kind, filters, expected in (
            ("port", {"fixed_ips": ["ip_address=10.0.0.2"]}, [target["port_id"]]),
            (
                "port",
                {
                    "fixed_ips": {"subnet_id": group["subnets"]},
                    "device_owner": "gbp:policy_target",
                },
                [target["port_id"]],
            ),
            ("policy_target_group", {"subnets": other["subnets"]}, [other["id"]]),
            ("policy_target_group", {"policy_targets": [target["id"]]}, [group["id"]]),
            (
                "policy_target_group",
                {"shared": ["False"], "tenant_id": ["test"], "status": ["ACTIVE"]},
                [group["id"], other["id"]],
            ),
            (
                "policy_target_group",
                {"network_service_policy_id": [None], "name": ["web", "\0"]},
                [group["id"]],
            ),
            ("policy_target_group", {"name": []}, []),
            ("router", {"admin_state_up": ["True"]}, [self.one("router")["id"]]),
            ("router", {"admin_state_up": [False]}, []),
            ("policy_target_group", {"status": ["ERROR"]}, []),
            (
                "policy_target",
                {"id": [*map(str, range(70000)), target["id"]]},
                [target["id"]],
            ),
        ):
            self.assertEqual(
                [{"id": id} for id in expected],
                self.plugin.list(self.admin, kind, filters, ["id", "bogus"]),
            )
        self.refused(
            exceptions.HTTPBadRequest,
            "did you mean 'name'",
            self.list,
            "port",
            nmae=["x"],
        )
        self.refused(
            exceptions.HTTPBadRequest,
            "true or false",
            self.list,
            "network",
            shared=["maybe"],
        )
