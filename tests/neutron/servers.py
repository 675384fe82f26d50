"""A real Neutron and a real Keystone, on loopback, with their data in MariaDB."""

import atexit
import contextlib
import functools
import os
import pathlib
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from importlib import util

import requests
import sqlalchemy as sa

from tests.support import databases, programs

PASSWORD = "not-for-any-log"
#: It has an Open vSwitch agent on record, so that ports can be bound there.
COMPUTE_HOST = "compute-1"

_NEUTRON = """
[DEFAULT]
core_plugin = ml2
service_plugins = {service_plugins}
auth_strategy = {auth_strategy}
api_paste_config = {prefix}/etc/neutron/api-paste.ini
state_path = {directory}
transport_url = fake://
notify_nova_on_port_status_changes = false
notify_nova_on_port_data_changes = false
dhcp_agent_notification = false
rpc_workers = 0
router_auto_schedule = false
network_auto_schedule = false
agent_down_time = 1000000
pagination_max_limit = {page_size}
[database]
connection = {database}
[oslo_concurrency]
lock_path = {directory}
[oslo_messaging_notifications]
driver = noop
[ml2]
type_drivers = flat,vxlan
project_network_types = vxlan
mechanism_drivers = openvswitch
extension_drivers = port_security
[ml2_type_vxlan]
vni_ranges = 1:2000
[quotas]
quota_network = -1
quota_subnet = -1
quota_port = -1
quota_router = -1
quota_security_group = -1
quota_security_group_rule = -1
"""
_AUTHTOKEN = """
[keystone_authtoken]
www_authenticate_uri = {url}
auth_url = {url}
interface = public
auth_type = password
username = admin
password = {password}
project_name = admin
user_domain_id = default
project_domain_id = default
token_cache_time = -1
"""
_KEYSTONE = """
[database]
connection = {database}
[fernet_tokens]
key_repository = {directory}/keys
[fernet_receipts]
key_repository = {directory}/keys
[identity]
password_hash_rounds = 4
"""
# Both parse the command line, which is gunicorn's.
_APPLICATION = "import sys\ndel sys.argv[1:]\nfrom {}.wsgi.api import application\n"
_AGENT = sa.text(
    "INSERT INTO agents (id, agent_type, `binary`, topic, host, created_at, "
    "started_at, heartbeat_timestamp, configurations) VALUES (UUID(), "
    "'Open vSwitch agent', 'agent', 'N/A', :host, UTC_TIMESTAMP(), UTC_TIMESTAMP(), "
    'UTC_TIMESTAMP(), \'{"tunnel_types": ["vxlan"]}\')'
)


class Server:
    """One WSGI service, named by its package, until the test process ends."""

    name = ""

    def __init__(self):
        if not util.find_spec(self.name):
            programs.unavailable(f"{self.name} is not installed; see `tox -e neutron`")
        self.directory = pathlib.Path(tempfile.mkdtemp(prefix=f"gbp-lite-{self.name}-"))
        self.config_file = self.directory / f"{self.name}.conf"
        self.log = self.directory / "log"
        self.address = f"127.0.0.1:{programs.free_port()}"
        self.url = f"http://{self.address}"
        self.database = databases.blank("mariadb")
        self.process = None
        self.session = requests.Session()
        self.session.trust_env = False
        (self.directory / "application.py").write_text(_APPLICATION.format(self.name))
        atexit.register(self.destroy)

    def command(self, program, *argv):
        path = pathlib.Path(sys.executable).with_name(program)
        return [path, "--config-file", self.config_file, *argv]

    def manage(self, program, *argv):
        done = subprocess.run(self.command(program, *argv), capture_output=True)
        assert done.returncode == 0, done.stderr.decode()

    def start(self, *flags):
        variable = f"OS_{self.name.upper()}_CONFIG"
        environment = {
            f"{variable}_DIR": str(self.directory),
            f"{variable}_FILES": self.config_file.name,
            "NO_PROXY": "*",
        }
        argv = [sys.executable, "-m", "gunicorn", "--no-control-socket"]
        argv += ["--bind", self.address, *flags]
        argv += ["--threads", "4", "--timeout", "300", "application"]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                argv,
                cwd=self.directory,
                env=os.environ | environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        programs.eventually(self._answers, self.name, 300)

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()[-4000:]
        with contextlib.suppress(requests.RequestException):
            return self.session.get(self.url, timeout=10).ok

    def kill(self):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def destroy(self):
        self.kill()
        shutil.rmtree(self.directory, ignore_errors=True)

    def call(self, method, path, body=None, **params):
        answer = self.session.request(
            method, f"{self.root}/{path}", json=body, params=params, timeout=300
        )
        assert answer.ok, answer.text
        return answer.json() if answer.content else None


class Keystone(Server):
    name = "keystone"

    def __init__(self):
        super().__init__()
        self.root = f"{self.url}/v3"
        self.config_file.write_text(_KEYSTONE.format(**vars(self)))
        owner = ["--keystone-user", str(os.getuid())]
        owner += ["--keystone-group", str(os.getgid())]
        self.manage("keystone-manage", "db_sync")
        self.manage("keystone-manage", "fernet_setup", *owner)
        self.manage(
            "keystone-manage",
            "bootstrap",
            f"--bootstrap-password={PASSWORD}",
            f"--bootstrap-public-url={self.root}",
        )
        self.start()
        self.session.headers["X-Auth-Token"] = self.token("admin", "admin")

    def login(self, user, project):
        """In the words of keystoneauth's options."""
        return {
            "auth_type": "password",
            "auth_url": self.root,
            "username": user,
            "password": PASSWORD,
            "project_name": project,
            "user_domain_id": "default",
            "project_domain_id": "default",
        }

    def token(self, user, project):
        domain = {"domain": {"id": "default"}}
        password = {"user": {"name": user, "password": PASSWORD, **domain}}
        auth = {
            "identity": {"methods": ["password"], "password": password},
            "scope": {"project": {"name": project, **domain}},
        }
        answer = self.session.post(f"{self.root}/auth/tokens", json={"auth": auth})
        return answer.headers["X-Subject-Token"]

    def create(self, kind, **attributes):
        return self.call("POST", f"{kind}s", {kind: attributes})[kind]

    def project(self):
        return self.create("project", name=f"p{uuid.uuid4().hex[:8]}")

    def user(self, project, role):
        user = self.create("user", name=f"u{uuid.uuid4().hex[:8]}", password=PASSWORD)
        (found,) = self.call("GET", "roles", name=role)["roles"]
        grant = f"projects/{project['id']}/users/{user['id']}/roles/{found['id']}"
        self.call("PUT", grant)
        return user


class Neutron(Server):
    """Without a Keystone, everybody is an admin. Small pages make tests meet paging."""

    name = "neutron"

    def __init__(self, keystone=None, service_plugins="router", page_size=10):
        super().__init__()
        self.root = f"{self.url}/v2.0"
        text = _NEUTRON.format(
            service_plugins=service_plugins,
            auth_strategy="keystone" if keystone else "noauth",
            page_size=page_size,
            prefix=sys.prefix,
            **vars(self),
        )
        if keystone:
            text += _AUTHTOKEN.format(url=keystone.root, password=PASSWORD)
            self.session.headers["X-Auth-Token"] = keystone.token("admin", "admin")
            service = keystone.create("service", type="network", name="neutron")
            keystone.create(
                "endpoint", service_id=service["id"], interface="public", url=self.url
            )
        self.config_file.write_text(text)
        self.manage("neutron-db-manage", "upgrade", "heads")
        with databases.connection(self.database) as connection:
            connection.execute(_AGENT, {"host": COMPUTE_HOST})

    def list(self, collection, **filters):
        found, marker = [], None
        while True:
            page = self.call(
                "GET", collection.replace("_", "-"), marker=marker, **filters
            )
            found += page[collection]
            links = page.get(f"{collection}_links", ())
            if not any(link["rel"] == "next" for link in links):
                return found
            marker = found[-1]["id"]

    def one(self, collection, **filters):
        (found,) = self.list(collection, **filters)
        return found

    def create(self, kind, **attributes):
        return self.call("POST", f"{kind.replace('_', '-')}s", {kind: attributes})[kind]

    def get(self, kind, id):
        return self.call("GET", f"{kind.replace('_', '-')}s/{id}")[kind]

    def update(self, kind, id, **attributes):
        self.call("PUT", f"{kind.replace('_', '-')}s/{id}", {kind: attributes})

    def delete(self, kind, id):
        self.call("DELETE", f"{kind.replace('_', '-')}s/{id}")

    def external_network(self, cidr, **subnet):
        """The id of a new one, which belongs to the cloud's operator."""
        attributes = {"router:external": True, "project_id": "operator"}
        network = self.create("network", name="public", **attributes)
        self.create(
            "subnet",
            project_id="operator",
            network_id=network["id"],
            cidr=cidr,
            ip_version=6 if ":" in cidr else 4,
            enable_dhcp=False,
            **subnet,
        )
        return network["id"]


@functools.cache
def open_neutron():
    """This process's Neutron without authentication."""
    neutron = Neutron(service_plugins="router,port_forwarding")
    neutron.start()
    return neutron
