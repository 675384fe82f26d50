"""What the driver says of a cloud that it cannot use."""

import http.server
import json
import threading

import fixtures

from gbp_lite import exceptions
from gbp_lite.drivers.neutron_mapping import NeutronMappingDriver
from tests.support import base, programs

_PASSWORD = "a-secret"


class Keystone(http.server.BaseHTTPRequestHandler):
    """Answers a login with the server's ``login_status``, and forbids all else."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        catalog = [
            {"type": type, "endpoints": [{"interface": "public", "url": url}]}
            for type, url in self.server.endpoints.items()
        ]
        token = {
            "expires_at": "2999-01-01T00:00:00Z",
            "project": {"id": "p", "domain": {"id": "default"}},
            "catalog": catalog,
        }
        self.answer(self.server.login_status, {"token": token})

    def do_GET(self):
        if "projects" in self.path:
            self.answer(403, {"error": {"message": "not authorized"}})
        else:
            links = [{"rel": "self", "href": self.server.endpoints["identity"]}]
            version = {"id": "v3.14", "status": "stable", "links": links}
            self.answer(200, {"version": version})

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("X-Subject-Token", "token")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


class CloudTest(base.PluginTestCase):
    drivers = {"neutron_mapping": NeutronMappingDriver}

    def setUp(self):
        self.keystone = http.server.HTTPServer(("127.0.0.1", 0), Keystone)
        self.nowhere = f"http://127.0.0.1:{programs.free_port()}"
        url = f"http://127.0.0.1:{self.keystone.server_port}/v3"
        self.keystone.endpoints = {"identity": url, "network": self.nowhere}
        self.keystone.login_status = 201
        self.auth = {
            "auth_url": url,
            "user_id": "gbp",
            "password": _PASSWORD,
            "project_id": "p",
        }
        self.options = {"neutron_mapping": {"auth_type": "password", **self.auth}}
        super().setUp()
        threading.Thread(target=self.keystone.serve_forever, args=[0.01]).start()
        self.addCleanup(self.keystone.server_close)
        self.addCleanup(self.keystone.shutdown)

    def assertAuditSays(self, cause):
        (finding,) = self.plugin.audit()
        self.assertTrue(finding.endswith(f": {cause}"), finding)
        self.assertNotIn(_PASSWORD, finding)

    def clouds(self, *names):
        clouds = {name: {"auth": self.auth} for name in names}
        path = self.write({"clouds": clouds}, "clouds.yaml")
        self.useFixture(fixtures.EnvironmentVariable("OS_CLIENT_CONFIG_FILE", path))
        return path

    def test_neutron_is_down(self):
        cause = f"cannot reach Neutron at {self.nowhere}: Connection refused"
        self.assertAuditSays(cause)
        endpoint = self.nowhere.replace("//", f"//gbp:{_PASSWORD}@")
        self.restart(neutron_mapping={"auth_type": "none", "endpoint": endpoint})
        self.assertAuditSays(cause)

    def test_keystone_is_down(self):
        for url in (self.nowhere, f"{self.nowhere}/v3"):
            login = self.options["neutron_mapping"] | {"auth_url": url}
            self.restart(neutron_mapping=login)
            self.assertAuditSays(
                f"cannot reach Keystone at {self.nowhere}: Connection refused"
            )

    def test_a_refused_login_names_where_it_is_configured(self):
        self.keystone.login_status = 401
        cause = (
            "Keystone refused the login (401); check the credentials and the project"
        )
        self.assertAuditSays(f"{cause} in [neutron_mapping]")
        self.clouds("lab")
        self.restart(neutron_mapping={"cloud": "lab"})
        self.assertAuditSays(f"{cause} in cloud 'lab' of clouds.yaml")

    def test_an_account_that_is_no_admin(self):
        self.assertIn(
            "Keystone answered 403; the driver's account needs the admin role",
            self.group()["status_details"],
        )

    def test_an_unknown_cloud(self):
        def refuses(words):
            error, options = exceptions.ConfigurationError, {"cloud": "x"}
            self.refused(error, words, self.restart, neutron_mapping=options)

        self.useFixture(
            fixtures.MonkeyPatch("openstack.config.loader.CONFIG_FILES", [])
        )
        self.useFixture(fixtures.EnvironmentVariable("OS_CLIENT_CONFIG_FILE"))
        refuses("'x' was not found; there is no clouds.yaml")
        refuses(f"{self.clouds()} has no clouds")
        refuses(f"{self.clouds('lab', 'admin')} has 'admin', 'lab'")
