"""Notices that a SQLite file is a copy, such as a restored backup.

What a copy says of the backends was true when it was made, and they have moved on.
"""

import sqlalchemy as sa

from gbp_lite.db import agents, tables
from gbp_lite.db.engine import BEGIN_IMMEDIATE, Transaction
from gbp_lite.db.fingerprint import fingerprint

_NOTED = sa.select(tables.STATE.c.file)


def doubt_a_copy(transaction: Transaction, path: str) -> None:
    """Have each driver repaired, and the agent start over, if this is another file
    than they reported to. ``transaction`` is a bare connection."""
    file = fingerprint(path)
    if transaction.scalar(_NOTED) == file:
        return
    transaction.execute(BEGIN_IMMEDIATE)
    try:
        if transaction.scalar(_NOTED) not in (None, file):
            on_time = tables.CURSORS.c.late_calls.is_(None)
            transaction.execute(
                tables.CURSORS.update().where(on_time), {"late_calls": []}
            )
            transaction.execute(tables.AGENTS.update(), {"position": agents.STARTING})
        transaction.execute(tables.STATE.update(), {"file": file})
        transaction.execute(sa.text("COMMIT"))
    except BaseException:
        transaction.execute(sa.text("ROLLBACK"))
        raise
