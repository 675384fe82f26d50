"""Random faults. Each stays in force until it is lifted, but damage is never undone."""

import contextlib
import functools
import signal

from gbp_lite.agent import system
from tests.stress.chaos.processes import Fuse

DAEMON, WRITER, DATABASE = "the daemon", "a writer", "the database"

_HALTS = (signal.SIGKILL, signal.SIGSTOP, signal.SIGSTOP)


class Faults:
    """Its choices depend on the seed alone, and not on what comes of them.

    :param change: makes a random change, in a process with that fuse, and returns it.
    """

    def __init__(self, random, note, backend, processes, database, change):
        #: What will lift each fault, by its victim.
        self.in_force = {}
        self.has_damaged = False
        self._random = random
        self._note = note
        self._backend = backend
        self._processes = processes
        self._change = change
        self._servers = backend.servers | ({DATABASE: database} if database else {})
        self._deck = []

    def strike(self):
        """Each kind of fault has its turn before any comes again."""
        if not self._deck:
            self._deck = self._kinds()
            self._random.shuffle(self._deck)
        self._deck.pop()()

    def _kinds(self):
        kinds = [
            self._kill_daemon,
            self._freeze_daemon,
            self._restart_daemon,
            self._fuse_daemon,
            *[self._fuse_writer] * 2,
            *[self._damage] * 2,
            *[self._damage_unattended] * 2,
        ]
        for name, server in self._servers.items():
            kinds.append(functools.partial(self._freeze, name, server))
            if hasattr(server, "crash"):
                kinds.append(functools.partial(self._crash, name, server))
        return kinds

    def lift_one(self):
        if self.in_force:
            self._lift(self._random.choice(list(self.in_force)))

    def lift_all(self):
        while self.in_force:
            self.lift_one()

    def _lift(self, victim):
        if lift := self.in_force.pop(victim, None):
            self._note(f"lift the fault of {victim}")
            lift()

    def _begin(self, victim, words, lift):
        self._lift(victim)
        self._note(f"{victim}: {words}")
        self.in_force[victim] = lift

    def _kill_daemon(self):
        self._begin(DAEMON, "SIGKILL", self._processes.restart_daemon)
        self._processes.daemon.kill()

    def _freeze_daemon(self):
        self._begin(DAEMON, "SIGSTOP", self._thaw_daemon)
        self._processes.daemon.signal(signal.SIGSTOP)

    def _thaw_daemon(self):
        self._processes.daemon.signal(signal.SIGCONT)

    def _restart_daemon(self):
        self._lift(DAEMON)
        self._note(f"{DAEMON}: SIGKILL, and a new one")
        self._processes.restart_daemon()

    def _fuse(self, calls):
        method, most = self._random.choice(calls)
        call = self._random.randint(1, most)
        return Fuse(self._random.choice(_HALTS), method, call)

    def _fuse_daemon(self):
        def lift():
            daemon = self._processes.daemon
            if daemon.is_running or daemon.status is not None:
                self._processes.restart_daemon()
            else:
                self._thaw_daemon()

        fuse = self._fuse(self._backend.daemon_calls)
        self._begin(DAEMON, f"a new one, with {fuse}", lift)
        self._processes.restart_daemon(fuse)
        self._change()

    def _fuse_writer(self):
        """It halts in its delivery, and is thawed only after a later change."""
        fuse = self._fuse(self._backend.writer_calls)
        self._begin(WRITER, str(fuse), lambda: writer.signal(signal.SIGCONT))
        writer = self._change(fuse)
        self._change()

    def _freeze(self, name, server):
        frozen = contextlib.ExitStack()
        self._begin(name, "SIGSTOP", frozen.close)
        frozen.enter_context(server.frozen())

    def _crash(self, name, server):
        self._begin(name, "killed", server.start)
        server.crash()

    def _damage(self):
        damage = self._random.choice(self._backend.damage)
        self._note(f"damage: {damage}")
        self.has_damaged = True
        try:
            self._backend.do(damage)
        except system.HostError as error:
            # Earlier damage or another fault may be in the way.
            self._note(f"  ({str(error)[:100]})")

    def _damage_unattended(self):
        """Flows meet the damage for longer if nobody is there to mend it."""
        self._random.choice([self._kill_daemon, self._freeze_daemon])()
        self._damage()
