"""Throwaway MariaDB and PostgreSQL servers, one of each for a test process.

GBP_LITE_TEST_MARIADB and GBP_LITE_TEST_POSTGRESQL may give the URL of a server
to use instead, for a user who may create databases.
"""

import atexit
import contextlib
import functools
import os
import pathlib
import shutil
import signal
import subprocess
import tempfile
import uuid

import sqlalchemy as sa

from gbp_lite.core import config
from gbp_lite.db import engine, schema, tables
from tests.support import programs

SCENARIOS = [(name, {"database": name}) for name in ("sqlite", "mariadb", "postgresql")]
SERVER_SCENARIOS = SCENARIOS[1:]


class Server:
    def __init__(self, *, durable=False, address="127.0.0.1"):
        """Unless ``durable``, data does not survive a crash of the machine.

        It trusts every client, so give another ``address`` only in a sandbox.
        """
        self.address = address
        self.durable = durable
        self.port = programs.free_port()
        self.directory = tempfile.mkdtemp(prefix="gbp-lite-db-")
        self.process = None
        atexit.register(self.destroy)
        # Neither server will run as root.
        self._user = {"user": "nobody"} if os.geteuid() == 0 else {}
        if self._user:
            shutil.chown(self.directory, "nobody")
        subprocess.run(
            self.initialise(), check=True, capture_output=True, cwd="/", **self._user
        )
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            self.command(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            **self._user,
        )
        programs.eventually(self._answers, "the database server", 60)

    def _answers(self):
        with contextlib.suppress(sa.exc.OperationalError), connection(self.url):
            return True

    def crash(self):
        self.process.send_signal(self.abrupt_signal)
        self.process.wait()

    @contextlib.contextmanager
    def frozen(self):
        """SIGSTOP to the server and its children, for as long as the block lasts."""
        pid = self.process.pid
        os.kill(pid, signal.SIGSTOP)
        os.waitid(os.P_PID, pid, os.WSTOPPED)
        children = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        try:
            for child in children:
                os.kill(int(child), signal.SIGSTOP)
            yield
        finally:
            for process in (*children, pid):
                os.kill(int(process), signal.SIGCONT)

    def destroy(self):
        if self.process and self.process.poll() is None:
            self.crash()
        shutil.rmtree(self.directory, ignore_errors=True)


class MariaDB(Server):
    abrupt_signal = signal.SIGKILL
    _OPTIONS = (
        "--innodb-log-file-size=16M",
        "--innodb-file-per-table=0",
    )

    @property
    def url(self):
        return f"mysql+pymysql://root@{self.address}:{self.port}/mysql"

    def initialise(self):
        program = programs.require("mariadb-install-db")
        return [
            program,
            "--no-defaults",
            f"--datadir={self.directory}",
            # A starting server deletes other servers' files in a shared one.
            f"--tmpdir={self.directory}",
            "--auth-root-authentication-method=normal",
            *self._OPTIONS,
        ]

    def command(self):
        return [
            programs.require("mariadbd"),
            "--no-defaults",
            f"--datadir={self.directory}",
            f"--tmpdir={self.directory}",
            f"--socket={self.directory}/socket",
            f"--port={self.port}",
            f"--innodb-flush-log-at-trx-commit={1 if self.durable else 2}",
            f"--bind-address={self.address}",
            *([] if self.address == "127.0.0.1" else ["--skip-grant-tables"]),
            *self._OPTIONS,
        ]


class PostgreSQL(Server):
    abrupt_signal = signal.SIGQUIT

    @property
    def url(self):
        return f"postgresql+psycopg2://test@{self.address}:{self.port}/postgres"

    def initialise(self):
        return [
            programs.require("initdb"),
            "-NU",
            "test",
            "-E",
            "UTF8",
            "--locale=C.UTF-8",
            "-A",
            "trust",
            self.directory,
        ]

    def command(self):
        pathlib.Path(self.directory, "pg_hba.conf").write_text(
            "local all all trust\nhost all all samenet trust\n"
        )
        place = ["-D", self.directory, "-k", self.directory]
        return [
            programs.require("postgres"),
            f"--fsync={self.durable}",
            "-h",
            self.address,
            "-p",
            str(self.port),
            *place,
        ]


SERVERS = {"mariadb": MariaDB, "postgresql": PostgreSQL}


@contextlib.contextmanager
def connection(url):
    made = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    with made.connect() as opened:
        yield opened


@functools.cache
def own_server(name):
    """This process's server, which a test may freeze for a while."""
    return SERVERS[name]()


def _server_url(name):
    return os.environ.get(f"GBP_LITE_TEST_{name.upper()}") or own_server(name).url


def blank(name, server_url=None):
    """The URL of a new database without tables."""
    url, database = (
        engine.parse_url(server_url or _server_url(name)),
        f"gbp_{uuid.uuid4().hex}",
    )
    with connection(url) as admin:
        admin.execute(sa.text(f"CREATE DATABASE {database}"))
    if not server_url:
        atexit.register(_drop, url, database)
    return url.set(database=database).render_as_string(hide_password=False)


def _drop(url, database):
    with contextlib.suppress(sa.exc.DBAPIError), connection(url) as admin:
        admin.execute(sa.text(f"DROP DATABASE {database}"))


def upgraded(url):
    with contextlib.closing(engine.Database(config.load([]), url)) as database:
        schema.upgrade(database)
    return url


@functools.cache
def _reused(name):
    return upgraded(blank(name))


def empty(name):
    """The URL of a database with our schema and nothing in it."""
    url = _reused(name)
    with connection(url) as admin:
        for table in reversed(tables.METADATA.sorted_tables):
            if table is not tables.STATE:
                admin.execute(table.delete())
        admin.execute(
            tables.STATE.update().values(revision=0, last_change=0, trimmed_to=0)
        )
    return url
