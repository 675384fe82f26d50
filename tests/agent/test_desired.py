"""The way from the change log to a ruleset."""

import collections
import json

from gbp_lite.agent import desired, options, system
from gbp_lite.agent.firewall import grants, script
from gbp_lite.agent.firewall.ruleset import Ruleset
from gbp_lite.core.agent_service import AgentService
from gbp_lite.testing import chapters, story
from tests.support import base, host, policies

load_tests = base.load_tests


class Follower:
    """What an agent would hold if every target were plugged in."""

    def __init__(self, service):
        self.routers, self.rulesets = {}, {}
        self._service, self._position = AgentService(service), None
        self.follow()

    def follow(self):
        """Returns the news, and the scripts that it leads to."""
        known = {id: router.groups for id, router in self.routers.items()}
        news = self._service.news(self._position, known)
        self._position = news.position
        for id in news.topologies.keys() - self.routers.keys():
            self.routers[id] = desired.Router(id)
            self.rulesets[id] = Ruleset(self.routers[id])
        scripts = []
        for id, router in list(self.routers.items()):
            router.take(news)
            changes, router.changes = router.changes, desired.Changes()
            text, _ = self.rulesets[id].update(changes, router.ports, changes.port_ids)
            scripts.append(text)
            if not router.exists:
                del self.routers[id], self.rulesets[id]
        return news, "".join(scripts)

    def state(self):
        return {
            id: (
                (router.bridges, router.ports, router.port_ids, router.translations),
                (router.labels, router.resolvers, router.dns_ports, router.rule_sets),
                [(up.port, up.routes, up.source_nat) for up in router.uplinks.values()],
                (self.rulesets[id].whole(), self.rulesets[id].digest),
            )
            for id, router in self.routers.items()
        }


def mesh(size):
    """All groups share one rule set, and one of them watches the rest."""
    groups = {
        f"g{n}": {"provides": ["s", "m"], "consumes": ["s"], "targets": f"t{n}"}
        for n in range(size)
    }
    groups["g0"]["consumes"].append("m")
    return {
        "policy_rule_sets": {"s": {"allow": "tcp/22"}, "m": {"allow": "tcp/9100"}},
        "policy_target_groups": groups,
    }


class FollowingTest(base.PluginTestCase):
    def assertKeepsUp(self, follower, step):
        news, _ = follower.follow()
        self.assertFalse(news.is_whole)
        self.assertEqual(Follower(self.service).state(), follower.state(), step)
        return news

    def test_changes_add_up_to_the_whole_and_leave_other_routers_alone(self):
        self.target(self.group(project_id="other"), project_id="other")
        follower = Follower(self.service)
        (bystander,) = follower.routers
        for step in story.Story(self.fixture, (), chapters.NEWER).whole():
            self.assertNotIn(bystander, self.assertKeepsUp(follower, step).topologies)

    def test_so_they_do_for_each_edit_of_random_policies(self):
        # A poor hash makes groups' numbers collide, and so shift.
        self.patch(grants.zlib, "crc32", lambda text: text[0] % 3)
        follower = Follower(self.service)
        for seed in policies.LIVELY[:2]:
            self.apply(policies.generate(seed, targets=True, dual_stack=True))
            self.assertKeepsUp(follower, seed)
            for kind, change in (
                ("policy_rule", lambda old: {"enabled": not old["enabled"]}),
                ("policy_classifier", lambda old: {"direction": "bi"}),
                ("policy_rule_set", lambda old: {"child_policy_rule_sets": []}),
                (
                    "policy_rule_set",
                    lambda old: {"policy_rules": old["policy_rules"][1:]},
                ),
                ("subnet", lambda old: {"enable_dhcp": not old["enable_dhcp"]}),
                ("policy_target", lambda old: {"name": old["name"] + "x"}),
            ):
                for resource in self.list(kind)[:4]:
                    self.update(kind, resource, **change(resource))
                    self.assertKeepsUp(follower, (seed, kind))
            first = self.list("policy_target_group")[0]
            for id in first["policy_targets"]:
                self.delete("policy_target", {"id": id})
            self.delete("policy_target_group", first)
            self.assertKeepsUp(follower, seed)
            self.apply("version: 1", "--prune")
            self.assertKeepsUp(follower, seed)


class SizeTest(base.PluginTestCase):
    def ruleset(self, size):
        self.apply(mesh(size))
        (ruleset,) = Follower(self.service).rulesets.values()
        return ruleset.whole()

    def test_the_ruleset_follows_memberships_and_a_packets_path_nothing(self):
        rulesets = [self.ruleset(size) for size in (10, 20, 30)]
        small, middle, large = map(len, rulesets)
        self.assertEqual(middle - small, large - middle)
        chains = [
            {item: text for item, text in ruleset.items() if item.kind == script.CHAIN}
            for ruleset in rulesets
        ]
        self.assertEqual(chains[0], chains[2])

    def test_a_change_costs_what_it_touches(self):
        self.apply(mesh(10))
        follower = Follower(self.service)

        def cost():
            news, text = follower.follow()
            verbs = [" ".join(line.split()[:2]) for line in text.splitlines()]
            loaded = len(news.topologies), len(news.rule_sets), len(news.targets)
            return loaded, collections.Counter(
                verb for verb in verbs if verb.startswith(("add", "delete", "flush"))
            )

        group = self.one("policy_target_group", name="g3")
        target = self.target(group)
        self.assertEqual(((0, 0, 1), {"add element": 4}), cost())
        elsewhere = self.one("policy_target_group", name="g4")["id"]
        self.update("policy_target", target, policy_target_group_id=elsewhere)
        self.assertEqual(((0, 0, 1), {"delete element": 1, "add element": 1}), cost())
        self.delete("policy_target", target)
        self.assertEqual(((0, 0, 1), {"delete element": 4}), cost())
        rule = self.one("policy_rule", name="tcp/22")
        for enabled in (False, True):
            self.update("policy_rule", rule, enabled=enabled)
            self.assertEqual(((0, 1, 0), {"flush chain": 1}), cost())
        for kind in (
            "policy_target_group",
            "policy_rule",
            "l3_policy",
            "subnet",
            "port",
        ):
            self.update(kind, self.list(kind)[0], description="new", tags=["new"])
        guardrail = self.create("guardrail", deny="udp", to="g1", **{"from": "g2"})
        self.update("guardrail", guardrail, to="g3")
        self.delete("guardrail", guardrail)
        self.assertEqual(((0, 0, 0), {}), cost())


class WatchTest(base.EveryDatabase):
    def test_it_is_quiet_only_while_the_last_report_is_current(self):
        options.register(self.service.conf)
        self.service.conf.set_override("wait_seconds", 0, "agent")
        service = AgentService(self.service)
        watch = service.watch()
        self.addCleanup(watch.close)
        for disturb in (self.group, service.wait_for_agent):
            position = service.news(None, {}).position
            self.assertFalse(watch.is_quiet(position, 0))
            service.report("host", position, {}, 0)
            self.assertTrue(watch.is_quiet(position, 0))
            disturb()
            self.assertFalse(watch.is_quiet(position, 0))


class ScriptTest(host.SandboxTestCase):
    def listed(self, namespace):
        listing = host.nft(namespace, "--json", "list ruleset")
        found = collections.defaultdict(list)
        for wrapper in json.loads(listing)["nftables"]:
            ((kind, entry),) = wrapper.items()
            entry.pop("handle", None)
            entry.get("elem", []).sort(key=repr)
            found[
                kind, entry.get("table"), entry.get("chain") or entry.get("name")
            ].append(entry)
        return found

    def test_nft_makes_the_same_of_the_differences_as_of_the_whole(self):
        system.batch(["netns add stepwise", "netns add fresh"])
        self.apply(mesh(1))
        follower = Follower(self.service)
        (ruleset,) = follower.rulesets.values()
        difference = script.difference({}, ruleset.whole())
        for size in (4, 9, 7, 2, 6, 1, 1):
            whole = "flush ruleset\n" + script.difference({}, ruleset.whole())
            for name, text in (("stepwise", difference), ("fresh", whole)):
                with system.inside(host.netns(name)):
                    system.run("nft", "-f", "-", text=text)
            self.assertEqual(self.listed("fresh"), self.listed("stepwise"))
            file = mesh(size)
            if size % 2:
                routes = {"destination": f"198.18.{size}.0/24"}
                segment = {"cidr": "192.0.2.0/24", "external_routes": routes}
                file["external_segments"] = {"default": segment}
                file["external_policies"] = {
                    "world": {"provides": "s", "consumes": "m"}
                }
            self.apply(file, "--prune")
            _, difference = follower.follow()
