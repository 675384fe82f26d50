"""The driver and the service plugin, behind a real Keystone."""

import functools
import json
import logging
import os
import subprocess
import tempfile

import fixtures

from gbp_lite import RequestContext, exceptions
from gbp_lite.drivers.neutron_mapping import NeutronMappingDriver
from tests.neutron import servers
from tests.neutron.case import ID
from tests.rest import test_server
from tests.support import api, base, programs

_OWN_CONFIGURATION = """
[database]
connection = sqlite:///{}/gbp-lite.db
[group_policy]
policy_drivers = implicit_policy,resource_mapping,neutron_mapping
postcommit_wait = 300
audit_interval = 5
"""


@functools.cache
def cloud():
    """A Keystone, and a Neutron of two processes that has the service plugin."""
    keystone = servers.Keystone()
    neutron = servers.Neutron(keystone, "router,gbp_lite")
    own = neutron.directory / "gbp-lite.ini"
    own.write_text(_OWN_CONFIGURATION.format(neutron.directory))
    with neutron.config_file.open("a") as file:
        file.write(f"[gbp_lite]\nconfig_file = {own}\n")
    neutron.start("--workers", "2")
    neutron.external_network("203.0.113.0/24")
    return keystone, neutron


class DriverTest(base.PluginTestCase):
    drivers = {"neutron_mapping": NeutronMappingDriver}

    def setUp(self):
        self.keystone, self.neutron = cloud()
        self.project = self.keystone.project()
        self.account = self.keystone.user(self.project, "admin")
        self.login = self.keystone.login(self.account["name"], self.project["name"])
        self.options = self.options_with(self.login)
        super().setUp()
        self.admin = RequestContext(project_id=self.project["name"], is_admin=True)

    def options_with(self, login):
        return {
            "neutron_mapping": {"owner": self.account["name"], **login},
            "group_policy": {"postcommit_wait": 300},
        }

    def test_projects_go_by_name_or_id(self):
        for project in (self.project["name"], self.project["id"]):
            group = self.group(project_id=project)
            theirs = self.neutron.get("security_group", group[ID])
            self.assertEqual(self.project["id"], theirs["project_id"])
        self.refused(
            exceptions.GroupPolicyDriverError,
            "Keystone has no project 'a/b?'; create it",
            self.group,
            project_id="a/b?",
        )
        self.assertEqual([], self.plugin.audit())

    def test_a_project_that_keystone_has_renamed_loses_nothing(self):
        other = self.keystone.project()
        target = self.target(
            self.group(project_id=other["name"]), project_id=other["name"]
        )
        renamed = {"project": {"name": f"{other['name']}-new"}}
        self.keystone.call("PATCH", f"projects/{other['id']}", renamed)
        self.restart()
        self.assertIn("Keystone has no project", self.plugin.audit(repair=True)[0])
        self.assertNotEqual([], self.neutron.get("port", target[ID])["security_groups"])
        self.restart(
            **self.options_with(
                self.login | {"projects": f"{other['name']}:{other['id']}"}
            )
        )
        self.assertTrue(self.plugin.sync())
        self.assertEqual([], self.plugin.audit())

    def test_a_token_that_has_ended_is_renewed(self):
        group = self.group()
        session = self.fixture.drivers["neutron_mapping"]._cloud._connection.session
        token = session.get_token()
        self.keystone.session.delete(
            f"{self.keystone.root}/auth/tokens", headers={"X-Subject-Token": token}
        ).raise_for_status()
        self.assertEqual("ACTIVE", self.target(group)["status"])
        self.assertNotEqual(token, session.get_token())

    def test_a_wrong_password_is_an_outage_and_no_secret_is_logged(self):
        log = self.useFixture(fixtures.FakeLogger(level=logging.DEBUG))
        self.restart(**self.options_with(self.login | {"password": "wrong-secret"}))
        group = self.group()
        self.assertEqual("BUILD", group["status"])
        self.assertIn("Keystone refused the login", group["status_details"])
        self.restart()
        self.assertTrue(self.plugin.sync())
        session = self.fixture.drivers["neutron_mapping"]._cloud._connection.session
        self.assertIn("REQ: curl", log.output)
        for secret in ("wrong-secret", servers.PASSWORD, session.get_token()):
            self.assertNotIn(secret, log.output)

    def test_clouds_yaml(self):
        auth = {
            name: value for name, value in self.login.items() if name != "auth_type"
        }
        path = self.write({"clouds": {"lab": {"auth": auth}}}, "clouds.yaml")
        self.useFixture(fixtures.EnvironmentVariable("OS_CLIENT_CONFIG_FILE", path))
        self.restart(**self.options_with({"cloud": "lab"}))
        self.assertEqual("ACTIVE", self.group()["status"])


class ServicePluginTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.keystone, self.neutron = cloud()
        self.project = self.keystone.project()

    def user(self, role, project=None):
        project = project or self.project
        return self.keystone.user(project, role)["name"], project["name"]

    def client(self, module, user, lines):
        """What each of a client's commands has printed."""
        login = self.keystone.login(*user)
        environment = {f"OS_{name.upper()}": value for name, value in login.items()}
        done = subprocess.run(
            [api.client("python"), "-c", test_server.BATCH.format(module=module)],
            env=environment | {"HOME": str(self.directory), "NO_PROXY": "*"},
            input="\n".join(lines),
            capture_output=True,
            text=True,
            timeout=600,
        )
        self.assertEqual(0, done.returncode, done.stdout[-2000:] + done.stderr[-2000:])
        return [part.partition("\n")[2] for part in done.stdout.split("$ ")[1:]]

    def gbp(self, user, *lines):
        return self.client("gbpclient.gbpshell", user, lines)

    def openstack(self, user, *lines):
        shown = self.client(
            "openstackclient.shell", user, [f"{c} -f json" for c in lines]
        )
        return list(map(json.loads, shown))

    def caller(self, role, project=None):
        token = self.keystone.token(*self.user(role, project))

        def call(method, path, body=None, status=200, **headers):
            answer = self.neutron.session.request(
                method,
                f"{self.neutron.root}/grouppolicy/{path}",
                json=body,
                headers={"X-Auth-Token": token, **headers},
            )
            self.assertEqual(status, answer.status_code, answer.text)
            return next(iter(answer.json().values())) if answer.content else None

        return call

    def test_gbp_builds_a_policy_that_openstack_shows(self):
        member = self.user("member")
        *_, target = self.gbp(
            member,
            "policy-action-create allow --action-type allow",
            "policy-classifier-create sql --protocol tcp --port-range 5432 "
            "--direction in",
            "policy-rule-create sql --classifier sql --actions allow",
            "policy-rule-set-create sql --policy-rules sql",
            "group-create db --provided-policy-rule-sets sql=scope",
            "group-create app --consumed-policy-rule-sets sql=scope",
            "policy-target-create db-1 --policy-target-group db",
            "policy-target-show db-1 -f json",
        )
        port, rules, providers = self.openstack(
            member,
            f"port show {json.loads(target)['port_id']}",
            "security group rule list ptg_app --egress --protocol tcp",
            "security group show prs_sql_providers",
        )
        self.assertEqual("10.0.0.2", port["fixed_ips"][0]["ip_address"])
        self.assertIn(providers["id"], port["security_group_ids"])
        self.assertEqual(
            [("5432:5432", providers["id"])],
            [(rule["Port Range"], rule["Remote Security Group"]) for rule in rules],
        )

    def test_the_gbp_client_on_every_kind(self):
        admin, nouns = self.user("admin"), test_server.CREATES
        subnet = self.neutron.one("subnets", cidr="203.0.113.0/24")
        creates = [f"{noun}-create x {flags}" for noun, flags in nouns.items()]
        creates[0] = creates[0].replace(
            "--cidr 203.0.113.0/24", f"--subnet-id {subnet['id']}"
        )
        # An admin sees the names of every project.
        name = f" {self.project['name']}"

        def named(lines):
            renamed = (f"{line} ".replace(" x ", f"{name} ") for line in lines)
            return [line.replace(" x=", f"{name}=") for line in renamed]

        self.gbp(admin, *named(creates))
        self.gbp(admin, *named(f"{noun}-update x --description new" for noun in nouns))
        shown = self.gbp(admin, *named(f"{noun}-show x -f json" for noun in nouns))
        for resource in map(json.loads, shown):
            self.assertEqual(
                ("new", "ACTIVE"), (resource["description"], resource["status"])
            )
        self.assertEqual(subnet["id"], json.loads(shown[0])["subnet_id"])
        floating = self.neutron.one("floatingips", project_id=self.project["id"])
        self.assertEqual("172.20.0.9", floating["fixed_ip_address"])
        self.gbp(admin, *named(f"{noun}-delete x" for noun in reversed(nouns)))
        for collection in ("networks", "routers", "ports", "floatingips"):
            self.assertEqual(
                [], self.neutron.list(collection, project_id=self.project["id"])
            )

    def test_roles_and_projects(self):
        member, reader = self.caller("member"), self.caller("reader")
        stranger = self.caller("member", self.keystone.project())
        body = {"policy_action": {"name": "allow"}}
        path = f"policy_actions/{member('POST', 'policy_actions', body, 201)['id']}"
        self.assertEqual("allow", reader("GET", path)["name"])
        reader("POST", "policy_actions", body, 403)
        reader("PUT", path, body, 403)
        reader("DELETE", path, status=403)
        self.assertEqual([], stranger("GET", "policy_actions"))
        self.assertEqual(
            "PolicyActionNotFound", stranger("PUT", path, body, 404)["type"]
        )
        member("POST", "external_segments", {"external_segment": {}}, 403)
        member("PUT", path, {"policy_action": {"shared": True}}, 403)
        member("GET", path, status=401, **{"X-Auth-Token": "none"})

    def test_errors_are_in_neutrons_form(self):
        call = self.caller("member")
        bad = {"policy_classifier": {"protocol": "tcp", "port_range": "100%s"}}
        error = call("POST", "policy_classifiers", bad, 400)
        self.assertIn("port_range", error["message"])
        self.assertIn("100%s", error["message"])
        call("POST", "policy_actions", {"policy_action": {"colour": "red"}}, 400)
        call("GET", "policy_actions?colour=red", status=400)
        l2_policy = call("POST", "l2_policies", {"l2_policy": {}}, 201)
        error = call("DELETE", f"l3_policies/{l2_policy['l3_policy_id']}", status=409)
        self.assertEqual("L3PolicyInUse", error["type"])
        network = self.neutron.create("network", project_id=self.project["id"])
        error = call(
            "POST", "l2_policies", {"l2_policy": {"network_id": network["id"]}}, 400
        )
        self.assertIn("gbp_lite did not make network", error["message"])
        self.neutron.call(
            "PUT", f"quotas/{self.project['id']}", {"quota": {"network": 2}}
        )
        error = call("POST", "l2_policies", {"l2_policy": {}}, 409)
        self.assertIn("OverQuota", error["message"])

    def test_bulk_paging_and_neutrons_ids(self):
        call = self.caller("member")
        policies = [{"name": name} for name in "cab"]
        call("POST", "l2_policies", {"l2_policies": [*policies, {"shared": True}]}, 403)
        self.assertEqual([], call("GET", "l2_policies"))
        made = call("POST", "l2_policies", {"l2_policies": policies}, 201)
        self.assertEqual(
            "l2p_c", self.neutron.get("network", made[0]["network_id"])["name"]
        )
        query = "l2_policies?sort_key=name&sort_dir=asc&limit=2&fields=name"
        self.assertEqual([{"name": "a"}, {"name": "b"}], call("GET", query))
        self.assertEqual(
            [{"name": "c"}], call("GET", f"{query}&marker={made[2]['id']}")
        )
        self.assertEqual(made[:1], call("GET", f"l2_policies?network_id={made[0][ID]}"))
        body = {"policy_target_groups": [{"l2_policy_id": made[0]["id"]}]}
        (group,) = call("POST", "policy_target_groups", body, 201)
        fixed_ips = [{"subnet_id": group["subnets"][0], "ip_address": "10.0.0.9"}]
        body = {"policy_target_group_id": group["id"], "fixed_ips": fixed_ips}
        target = call("POST", "policy_targets", {"policy_target": body}, 201)
        self.assertEqual(
            fixed_ips, self.neutron.get("port", target["port_id"])["fixed_ips"]
        )

    def test_if_match(self):
        call, body = self.caller("member"), {"policy_action": {"name": "new"}}
        made = call("POST", "policy_actions", {"policy_action": {}}, 201)
        path = f"policy_actions/{made['id']}"
        first, second = ({"If-Match": f"revision_number={n}"} for n in (1, 2))
        error = call("PUT", path, body, 412, **second)
        self.assertEqual("RevisionNumberConstraintFailed", error["type"])
        self.assertIn("is at revision_number 1", error["message"])
        self.assertEqual(2, call("PUT", path, body, **first)["revision_number"])
        call("DELETE", path, status=412, **first)
        call("DELETE", path, status=204, **second)

    def test_the_periodic_workers_mend_drift(self):
        call = self.caller("member")
        group = call("POST", "policy_target_groups", {"policy_target_group": {}}, 201)
        rule = self.neutron.create(
            "security_group_rule",
            project_id=self.project["id"],
            security_group_id=group[ID],
            direction="ingress",
        )
        with tempfile.TemporaryFile() as log:
            workers = subprocess.Popen(
                self.neutron.command("neutron-periodic-workers"),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.addCleanup(workers.wait)
        self.addCleanup(os.killpg, workers.pid, 15)
        programs.eventually(
            lambda: not self.neutron.list("security_group_rules", id=rule["id"]),
            "the repair",
            120,
        )
