"""What the command, the API and the console need beyond the public ``Plugin``."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from oslo_config import cfg
from oslo_context.context import RequestContext

from gbp_lite import exceptions
from gbp_lite.core import agent_reports, audit, chain, names, option_checks
from gbp_lite.core.agent_service import AgentService
from gbp_lite.core.delivery.dispatcher import Waiting
from gbp_lite.core.delivery.statuses import DriverStatus
from gbp_lite.core.lifecycle import Lifecycle
from gbp_lite.core.service import Service
from gbp_lite.db import engine, schema
from gbp_lite.model import kinds
from gbp_lite.model.extensions import Extensions
from gbp_lite.model.schema import Kind, Resource
from gbp_lite.plugin import exports, files, flows, history, leases, ovn_log, questions
from gbp_lite.plugin.inspector import Inspector
from gbp_lite.plugin.public import Plugin, caller
from gbp_lite.policyfile import assignments, check, diff, json_schema, run
from gbp_lite.policyfile.document import VERSION, Document
from gbp_lite.policyfile.outcome import Diff, Outcome, Plan
from gbp_lite.reach.matrix import Matrix

if TYPE_CHECKING:
    from gbp_lite.plugin.metrics import Metrics

_SCRATCH = "sqlite://"

Advance = Callable[[], None]
Permit = Callable[[Resource], None]
Lines = list[str]
Rows = list[dict[str, Any]]
Resources = list[Resource]
Findings = list[audit.Finding]
Statuses = list[DriverStatus]


class InternalPlugin(Plugin):
    """A ``Plugin`` with the calls that no release has promised to keep.

    Those that take no context are for whoever can open the database.
    """

    def __init__(
        self, conf: cfg.ConfigOpts, *, create: bool = True, scratch: bool = False
    ) -> None:
        connection = _SCRATCH if scratch else None
        self._start(Service(conf, create=create, connection=connection))
        self.conf = conf

    @classmethod
    def stored_or_scratch(cls, conf: cfg.ConfigOpts) -> Self:
        """On the database if there is one, and else on a throwaway one."""
        try:
            return cls(conf, create=False)
        except schema.NoDatabase:
            return cls(conf, scratch=True)

    @staticmethod
    def upgrade(conf: cfg.ConfigOpts) -> tuple[str, str | None, str]:
        """Migrate the database. Returns its label, its old format and its new."""
        option_checks.check_names(conf)
        with contextlib.closing(engine.Database(conf)) as database:
            return database.label, schema.upgrade(database), schema.VERSION

    @property
    def agent_service(self) -> AgentService:
        """What the agent, ``attach`` and ``detach`` work through."""
        return AgentService(self._service)

    @property
    def extensions(self) -> Extensions:
        """The attributes that its drivers add."""
        return self._service.extensions

    # Resources

    def snapshot(self) -> contextlib.AbstractContextManager[object]:
        """Make the reads in a ``with`` block see the database at one moment."""
        return self._service.snapshot()

    def project(self, wanted: str | None) -> str:
        """That project if it exists, or with None the only one."""
        return self._service.read(lambda store: names.project(store, wanted))

    def projects(self) -> Lines:
        """Those that own anything."""
        return self._service.read(lambda store: store.projects())

    def project_at(self, wanted: str | None, revision: int) -> str:
        """The same, but it may be one that has been emptied since that revision."""
        return self._service.read(
            lambda store: exports.project_at(store, wanted, revision)
        )

    def find(self, project_id: str, kind: Kind, name: str) -> str:
        """The id of what a project means by a name."""
        found = self._service.read(
            lambda store: names.find(store, kind, project_id, name)
        )
        return str(found["id"])

    def create_all(
        self, context: RequestContext, kind: str, items: Sequence[object]
    ) -> Resources:
        """Create all or none."""
        actor = caller(context)
        made = self._service.write(
            lambda work: [work.create(actor, kind, item) for item in items]
        )
        return [self._responses.after_write(actor, kind, resource) for resource in made]

    def update_if(
        self,
        context: RequestContext,
        kind: str,
        id: str,
        attributes: Mapping[str, Any],
        permit: Permit,
    ) -> Resource:
        """``update``, unless ``permit`` raises for the resource under the lock."""
        actor = caller(context)

        def write(work: Lifecycle) -> Resource:
            permit(work.store.row(kinds.named(kind), id, actor.viewer))
            return work.update(actor, kind, id, attributes)

        return self._responses.after_write(actor, kind, self._service.write(write))

    def delete_if(
        self, context: RequestContext, kind: str, id: str, permit: Permit
    ) -> None:
        """``delete``, unless ``permit`` raises for the resource under the lock."""
        actor = caller(context)

        def write(work: Lifecycle) -> None:
            permit(work.store.row(kinds.named(kind), id, actor.viewer))
            work.delete(actor, kind, id)

        self._service.write(write)

    def update_named(
        self, context: RequestContext, kind: Kind, name: str, given: Sequence[str]
    ) -> str:
        """Make ``ATTRIBUTE=VALUE`` changes, without waiting. Returns the id."""
        actor = caller(context)
        project_id = questions.project_of(actor)
        with self._service.writing() as work:
            id: str = names.find_own(work.store, kind, project_id, name)["id"]
            attributes = assignments.read(work.store, kind, project_id, given)
            work.update(actor, kind.name, id, attributes)
        return id

    def warnings_about(
        self, context: RequestContext, kind: Kind, id: str, given: Sequence[str] = ()
    ) -> Lines:
        """What is without effect, now that ``given`` was set or a resource deleted."""
        project_id = questions.project_of(caller(context))
        return self._service.read(
            lambda store: assignments.warnings(store, kind, project_id, id, given)
        )

    def delete_named(
        self, context: RequestContext, kind: Kind, name: str
    ) -> tuple[Resource, int]:
        """Delete without waiting. Returns what it was, and how much more changed."""
        actor = caller(context)
        with self._service.writing() as work:
            found = names.find_own(work.store, kind, questions.project_of(actor), name)
            work.delete(actor, kind.name, found["id"])
        return found, len(work.log.ids) - 1

    def leases(self, context: RequestContext) -> Rows:
        """What ``leases -f json`` prints."""
        project_id = questions.project_of(caller(context))
        return self._service.read(lambda store: leases.of_project(store, project_id))

    # The public answers, before they are spelt out as JSON

    def tabulate(self, context: RequestContext, *, group: str | None = None) -> Matrix:
        """``matrix``, in blocks that can be summarised or streamed."""
        return questions.matrix(self._service, caller(context), group)

    def inspector(self, context: RequestContext) -> Inspector:
        """Answers the console's questions about the caller's project."""
        return Inspector(self._service, caller(context))

    def flow_reader(
        self, context: RequestContext, log_paths: Sequence[str]
    ) -> Callable[[flows.Query], dict[str, Any]]:
        """``flows``, to ask again and again. It reads OVN's logs, if given any."""
        source = ovn_log.OvnLogs(log_paths) if log_paths else None
        actor = caller(context)
        return lambda query: flows.flows(self._service, actor, query, source)

    def export_with_losses(
        self, context: RequestContext, revision: int | None = None
    ) -> exports.Export:
        """``export``, and the settings that the file cannot keep."""
        return exports.export(self._service, caller(context), revision)

    def history_with_names(
        self, context: RequestContext, *, kind: str | None, name: str | None, limit: int
    ) -> Rows:
        """``history``, with names in place of the ids in its values."""
        actor = caller(context)
        return self._service.read(
            lambda store: history.history(
                store, actor, kind, name, limit, with_names=True
            )
        )

    @staticmethod
    def read(
        conf: cfg.ConfigOpts, policy: files.PolicySource, project: str | None = None
    ) -> Document:
        """Parse policy files, which needs no database. ``project`` overrides theirs."""
        return files.read(policy, chain.configured_extensions(conf), project=project)

    @classmethod
    def read_or_empty(
        cls, conf: cfg.ConfigOpts, path: str, project: str | None
    ) -> Document:
        """The same for one file or directory, which may hold no policy at all."""
        return cls.read(conf, [path, {"version": VERSION}], project)

    @staticmethod
    def file_schema(conf: cfg.ConfigOpts) -> dict[str, Any]:
        """The JSON Schema of policy files, with the attributes that drivers add."""
        return json_schema.json_schema(chain.configured_extensions(conf))

    def check(
        self, context: RequestContext, document: Document, *, keep: bool = False
    ) -> check.Report:
        """Judge a document by itself. Use a plugin on a throwaway database.

        :param keep: store what could be judged, but deliver it to no driver.
        """
        return check.check(self._service, caller(context), document, keep=keep)

    def diff(self, context: RequestContext, old: Document, new: Document) -> Diff:
        """Compare two documents. Use a plugin on a throwaway database."""
        return diff.diff(self._service, caller(context), old, new)

    def plan_document(
        self,
        context: RequestContext,
        document: Document,
        *,
        prune: bool,
        advance: Advance,
    ) -> Plan:
        """``plan``, calling ``advance`` after each entry."""
        actor = caller(context)
        return run.plan(self._service, actor, document, prune=prune, advance=advance)

    def apply_document(
        self,
        context: RequestContext,
        document: Document,
        *,
        prune: bool,
        if_revision: int | None,
        trace: files.Trace | None,
        advance: Advance,
    ) -> Outcome:
        """``apply`` up to the commit. ``unenforced`` goes on from there."""
        return files.apply(
            self._service,
            caller(context),
            document,
            prune=prune,
            if_revision=if_revision,
            trace=trace,
            advance=advance,
        )

    def unenforced(
        self, context: RequestContext, waiting: Waiting, *, wait: bool = False
    ) -> Lines:
        """Wait for the backends, and say what they have not put in force."""
        actor = caller(context)
        return files.unenforced(
            self._service,
            actor,
            questions.project_of(actor),
            wait=wait,
            waiting=waiting,
        )

    def agent_absence(self) -> Lines:
        """A line if the agent is dead. If it is behind, wait until that is known."""
        return agent_reports.absence(self._service)

    # Operations

    def ping(self) -> None:
        """Raises ``DatabaseError`` unless the database answers."""
        self._service.read(lambda store: None)

    def metrics(self) -> "Metrics":
        """Begin to measure. It needs the extra ``metrics``, so it loads only now."""
        try:
            from gbp_lite.plugin.metrics import Metrics
        except ModuleNotFoundError as error:
            raise exceptions.ConfigurationError(
                f"{error}; install the metrics extra"
            ) from None
        return Metrics(self._service)

    def drivers(self) -> Rows:
        """What ``drivers -f json`` prints."""
        statuses = {
            status.driver: status for status in self._service.delivery.statuses()
        }
        rows = []
        for driver in self._service.chain.drivers:
            status = statuses.get(driver.name, DriverStatus(driver.name))
            rows.append(
                {
                    "name": driver.name,
                    "phases": [
                        phase for phase in chain.PHASES if phase in driver.phases
                    ],
                    "backlog": status.backlog,
                    "last_error": str(status.refusals[0]) if status.refusals else None,
                }
            )
        return rows

    def retire_driver(self, name: str) -> None:
        """Expect nothing more of a driver that has left the chain."""
        self._service.delivery.retire(name)

    @staticmethod
    def installed_drivers() -> Lines:
        """The names that ``policy_drivers`` could list."""
        return chain.installed()

    def cancel_back_off(self) -> None:
        """Make all that is pending due at once."""
        self._service.delivery.cancel_back_off()

    def catch_up(self, waiting: Waiting) -> Statuses:
        """``sync``, and trim the log. Returns the drivers that are still behind."""
        statuses = self._service.delivery.sync(waiting)
        behind = [status for status in statuses if status.backlog]
        with (
            contextlib.suppress(exceptions.DatabaseBusy),
            self._service.database.write() as transaction,
        ):
            self._service.trim(transaction)
        return behind

    def findings(self, *, repair: bool) -> Findings:
        """``audit``, with the source of each finding and whether it was mended."""
        return audit.audit(self._service, repair)
