"""Runs ``gbp-lite db upgrade``, and sends it SIGKILL after a chosen statement."""

import contextlib
import io
import multiprocessing
import os
import signal
import sys

import pymysql
import sqlalchemy as sa

from gbp_lite.cli import main

# There are hundreds of runs, so each is forked from a process that has the imports.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [__name__, "gbp_lite.cli.operations", "gbp_lite.db.migrator"]
)


def _after_each_statement(call):
    query = pymysql.Connection.query

    # The journal of steps writes past SQLAlchemy.
    def query_and_call(connection, statement, *args):
        result = query(connection, statement, *args)
        call(repr(statement))
        return result

    @sa.event.listens_for(sa.Engine, "after_cursor_execute")
    def executed(connection, cursor, statement, parameters, *_):
        is_scratch = not connection.engine.url.database
        if connection.dialect.name != "mysql" and not is_scratch:
            call(repr((statement, parameters)))

    pymysql.Connection.query = query_and_call


def _upgrade(ini, record, stride):
    seen = set(record.read_text().splitlines())
    last = len(seen) + stride

    def note(statement):
        seen.add(statement)
        if len(seen) == last:
            record.write_text("\n".join(seen))
            os.kill(os.getpid(), signal.SIGKILL)

    _after_each_statement(note)
    with contextlib.redirect_stdout(io.StringIO()):
        sys.exit(main.main(["--config-file", ini, "db", "upgrade"]))


def upgrade(ini, record, stride):
    """Gets ``stride`` statements further than the runs before. False if it finished.

    :param record: the path of a file in which the runs note their statements.
    """
    record.touch()
    process = _PROCESSES.Process(target=_upgrade, args=(ini, record, stride))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL), process.exitcode
    return process.exitcode != 0
