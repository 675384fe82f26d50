import datetime

from gbp_lite import exceptions
from gbp_lite.model import kinds
from tests.support import base

load_tests = base.load_tests

TAGS = [
    *("prod", "Prod", "prod ", "pro", "rod", "pr_d", "pr%", "%", "_"),
    *('"', '"prod"', 'x"prod', 'prod"x', "\\", "prod\\", '\\"prod', "[", "]", 'x["'),
    *("wéb", "we\u0301b", "WÉB", "w\\u00e9b", "😀", "😁", "a\nb", "'; --", ":x", "%s"),
]
DAY = 86_400


class TagsAndTimesTest(base.EveryDatabase):
    def names(self, filters, **page):
        found = self.plugin.list(self.admin, "policy_action", filters, **page)
        return [action["name"] for action in found]

    def test_tags_match_exactly(self):
        with self.plugin.transaction(self.admin):
            for tag in TAGS:
                self.create("policy_action", f"only {tag}", tags=[tag])
                others = [other for other in TAGS if other != tag]
                self.create("policy_action", f"without {tag}", tags=others)
        actions = self.list("policy_action")
        for tag in (*TAGS, "", "\0", "\ud800", "absent"):
            self.assertEqual(
                [action["name"] for action in actions if tag in action["tags"]],
                self.names({"tags": [tag]}),
                repr(tag),
            )

    def test_the_four_filters_alone_together_and_in_pages(self):
        for name in ("", "a", "b", "ab", "abc", "c"):
            self.create("policy_action", name, tags=list(name))
        for filters, expected in (
            ({"tags": "a,b"}, ["ab", "abc"]),
            ({"tags": ["a", "b,c"]}, ["abc"]),
            ({"tags-any": ["a,b"]}, ["a", "b", "ab", "abc"]),
            ({"not-tags": ["a", "b"]}, ["", "a", "b", "c"]),
            ({"not-tags-any": ["a,b"]}, ["", "c"]),
            ({"tags-any": "a,c", "not-tags": "b", "name": ["a", "ab"]}, ["a"]),
            ({"tags": [], "not-tags-any": [], "name": "a"}, ["a"]),
            ({"tags-any": []}, []),
            ({"tags-any": ["c", *map(str, range(249))]}, ["abc", "c"]),
        ):
            self.assertEqual(expected, self.names(filters), filters)
        page = {"sorts": [("name", False)], "limit": 2}
        self.assertEqual(["b", "abc"], self.names({"tags-any": "a,b"}, **page))
        page["marker"] = self.one("policy_action", name="abc")["id"]
        self.assertEqual(["ab", "a"], self.names({"tags-any": "a,b"}, **page))
        self.assertEqual([], self.list("policy_action", base.member("x"), tags="a"))
        for kind in kinds.KINDS:
            self.assertEqual([], self.list(kind, tags="d", changed_since="2000-01-01"))

    def test_bad_filters(self):
        for words, filters in (
            ("filter tags: expected text", {"tags": [1]}),
            ("more than 250 tags", {"not-tags": ["a"] * 5001}),
            ("did you mean 'tags-any'", {"tags_any": ["a"]}),
            ("'today' is not a time such as", {"changed_since": "today"}),
            ("is not a time", {"changed_since": "0001-01-01T00:00+01:00"}),
            ("use changed_since", {"created_at": "2030-01-31"}),
            ("use changed_since", {"updated_at": "gt:2030-01-31T12:00:00Z"}),
            ("give one time", {"changed_since": ["2030-01-01", "2031-01-01"]}),
        ):
            self.refused(exceptions.HTTPBadRequest, words, self.names, filters)

    def test_times_follow_the_databases_clock_and_real_changes(self):
        old = self.create("policy_action", "old")
        self.assertEqual(old["created_at"], old["updated_at"])
        self.clock.advance(DAY)
        new = self.create("policy_action", "new")
        self.clock.advance(DAY)
        self.assertEqual(old, self.update("policy_action", old, name="old", tags=[]))
        self.assertEqual(["new"], self.names({"changed_since": new["updated_at"]}))

        tagged = self.update("policy_action", old, tags=["a"])
        self.assertEqual(tagged, self.get("policy_action", old))
        self.assertEqual(old["created_at"], tagged["created_at"])
        created, updated = (
            datetime.datetime.fromisoformat(tagged[name])
            for name in ("created_at", "updated_at")
        )
        self.assertEqual(2, (updated - created).days)
        east = updated.astimezone(datetime.timezone(datetime.timedelta(hours=9)))
        for since, expected in (
            (east.isoformat(), ["old"]),
            (updated + datetime.timedelta(seconds=0.5), ["old"]),
            (updated + datetime.timedelta(seconds=1), []),
            ("0999-01-01", ["old", "new"]),
        ):
            self.assertEqual(expected, self.names({"changed_since": [since]}), since)
        self.assertEqual(["new"], self.names({"created_at": [new["created_at"]]}))
        self.assertEqual(["new", "old"], self.names({}, sorts=[("updated_at", True)]))
        self.assertEqual(["old", "new"], self.names({}, sorts=[("created_at", True)]))
