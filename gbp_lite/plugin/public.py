"""The Python face."""

import contextlib
import functools
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

from oslo_config import cfg
from oslo_context.context import RequestContext
from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.agent import options as agent_options
from gbp_lite.core import audit, config, option_checks
from gbp_lite.core.driver import PolicyDriver
from gbp_lite.core.request import Actor
from gbp_lite.core.responses import Responses
from gbp_lite.core.service import Service
from gbp_lite.db.queries import Page
from gbp_lite.db.store import Resources
from gbp_lite.model import description, kinds
from gbp_lite.model.schema import Filters, Resource
from gbp_lite.model.traffic import Traffic
from gbp_lite.plugin import (
    arguments,
    exports,
    files,
    flows,
    history,
    questions,
    spellings,
    status,
    tasks,
    usage,
)
from gbp_lite.policyfile import run

LOG = log.getLogger(__name__)

# Inside the class, `list` is the method.
Lines = list[str]
Rows = list[dict[str, Any]]
_Method = TypeVar("_Method", bound=Callable[..., Any])


def _dooming(method: _Method) -> _Method:
    """Even a call that is refused for its arguments dooms a transaction."""

    @functools.wraps(method)
    def call(self: "Plugin", *args: Any, **named: Any) -> Any:
        self._tasks.require_owner()
        with self._service.doomed_by_errors():
            return method(self, *args, **named)

    return cast(_Method, call)


class Plugin:
    """Stores resources, passing each change through the driver chain.

    Use it from any number of threads, but build it after a ``fork``.

    :param conf: the host service's options, on which ours are registered.
    :param drivers: driver classes by name, for ``policy_drivers`` to name
        without an entry point.
    """

    def __init__(
        self,
        conf: cfg.ConfigOpts,
        *,
        drivers: Mapping[str, type[PolicyDriver]] | None = None,
    ) -> None:
        self._start(Service(conf, drivers))

    def _start(self, service: Service) -> None:
        self._service = service
        self._responses = Responses(service)
        self._tasks = tasks.Tasks()

    @classmethod
    def from_config_files(
        cls,
        paths: Sequence[str | os.PathLike[str]] = (),
        *,
        drivers: Mapping[str, type[PolicyDriver]] | None = None,
    ) -> "Plugin":
        """A plugin with options of its own. With no files, the defaults."""
        if isinstance(paths, str | os.PathLike):
            paths = [paths]
        return cls(config.load(paths), drivers=drivers)

    def close(self) -> None:
        """Stop delivering, and close drivers and connections. Later calls fail."""
        self._service.close()

    @_dooming
    def create(
        self, context: RequestContext, kind: str, attributes: Mapping[str, Any]
    ) -> Resource:
        """Store a new resource, with all that the drivers make for it."""
        actor = caller(context)
        return self._responses.after_write(
            actor, kind, self._service.create(actor, kind, attributes)
        )

    @_dooming
    def get(
        self,
        context: RequestContext,
        kind: str,
        id: str,
        fields: Collection[str] | None = None,
    ) -> Resource:
        """One resource that the caller may see, or only those ``fields`` of it."""
        return self._responses.get(caller(context), kind, id, fields)

    @_dooming
    def list(
        self,
        context: RequestContext,
        kind: str,
        filters: Filters | None = None,
        fields: Collection[str] | None = None,
        sorts: Sequence[tuple[str, bool]] | None = None,
        limit: int | None = None,
        marker: str | None = None,
        page_reverse: bool = False,
    ) -> Resources:
        """What the caller may see, oldest first unless sorted.

        :param filters: ``{attribute: [any of these values]}``. Every kind also takes
            ``tags``, ``tags-any``, ``not-tags``, ``not-tags-any`` and, with a time
            such as ``2030-01-31T12:00:00Z``, ``changed_since``.
        :param sorts: ``(attribute, ascending)`` pairs.
        :param marker: the id after which the page starts, or, with
            ``page_reverse``, before which it ends.
        """
        limit = arguments.limit(limit)
        if not isinstance(sorts, list | tuple | None) or not all(
            isinstance(sort, list | tuple)
            and [type(part) for part in sort] == [str, bool]
            for sort in sorts or ()
        ):
            raise exceptions.HTTPBadRequest(
                "sorts: expected (attribute, True or False) pairs"
            )
        page = Page(sorts or (), limit, marker, page_reverse)
        return self._responses.list(
            caller(context), kind, filters, fields, None if page == Page() else page
        )

    @_dooming
    def update(
        self, context: RequestContext, kind: str, id: str, attributes: Mapping[str, Any]
    ) -> Resource:
        """Change the attributes that are given. A list or dict is replaced whole."""
        actor = caller(context)
        return self._responses.after_write(
            actor, kind, self._service.update(actor, kind, id, attributes)
        )

    @_dooming
    def delete(self, context: RequestContext, kind: str, id: str) -> None:
        """Delete a resource, and what was made for it implicitly."""
        self._service.delete(caller(context), kind, id)

    @contextlib.contextmanager
    def transaction(self, context: RequestContext) -> Iterator[None]:
        """Make this thread's calls one commit. Any error inside dooms it.

        Do not ``await`` inside it: calls by the thread's other tasks are refused.
        """
        caller(context)
        with self._tasks.owning(), self._service.transaction():
            yield

    @_dooming
    def why(
        self,
        context: RequestContext,
        source: str,
        destination: str,
        traffic: str | Traffic,
    ) -> dict[str, Any]:
        """Whether traffic such as ``"tcp/80"`` passes between two ends, and why.

        An end is a group, target or external policy by name or id; an address, or a
        CIDR outside; or the groups that match a pattern (``*-db``) or ``tag:prod``.
        The answer has ``allowed``, ``verdict``, ``reasons`` and ``remarks``. While
        a backend may enforce something else, it also has ``warnings``.
        """
        actor = caller(context)
        return questions.why(self._service, actor, source, destination, traffic)

    @_dooming
    def matrix(self, context: RequestContext, *, group: str | None = None) -> Rows:
        """A ``from``, ``to`` and ``allow`` for each pair that rule sets join.

        :param group: list only the pairs of this group or external policy.
        """
        return [*questions.matrix(self._service, caller(context), group).as_json()]

    @_dooming
    def plan(
        self, context: RequestContext, policy: files.PolicySource, prune: bool = False
    ) -> dict[str, Any]:
        """What ``apply`` would change, and the ``traffic`` that would open or close.

        It also has what the project holds besides the policy: the resources that are
        ``unmanaged``, the attributes ``set_by_hand``, and the traffic ``kept_open``.
        ``in_use`` is the traffic that would close, and has been seen lately.
        """
        self._outside_transaction("plan")
        prune = arguments.flag("prune", prune)
        actor = caller(context)
        document = files.read_for(self._service, actor, policy)
        shown = run.plan(self._service, actor, document, prune=prune).as_json()
        return shown | {key: [*shown[key]] for key in ("traffic", "kept_open")}

    @_dooming
    def apply(
        self,
        context: RequestContext,
        policy: files.PolicySource,
        prune: bool = False,
        *,
        if_revision: int | None = None,
        wait: bool = False,
        trace: files.Trace | None = None,
    ) -> dict[str, Any]:
        """Make the project match a policy, in one transaction, and deliver it.

        Returns the ``project``, ``revision``, ``changes`` and ``warnings``. Raises
        ``PolicyNotEnforced`` if the policy is stored but a backend has not taken it.

        :param policy: a path, a mapping with a file's keys, or a list of those.
        :param prune: delete what an earlier apply made and the policy no longer has.
        :param if_revision: refuse if any project has changed since this revision.
        :param wait: wait for the Linux agent to have done its work, and not just to be
            alive.
        :param trace: is called with a line of text for each hook call, as a driver at
            the end of the chain would get it.
        """
        self._outside_transaction("apply")
        prune, wait = arguments.flag("prune", prune), arguments.flag("wait", wait)
        service, actor = self._service, caller(context)
        document = files.read_for(self._service, actor, policy)
        if wait:
            agent_options.register(service.conf)
            option_checks.check_values(service.conf)
        outcome = files.apply(
            service, actor, document, prune=prune, if_revision=if_revision, trace=trace
        )
        problems = files.unenforced(service, actor, document.project, wait=wait)
        if problems:
            raise exceptions.PolicyNotEnforced("\n".join(problems), outcome.as_json())
        return outcome.as_json()

    @_dooming
    def export(
        self, context: RequestContext, *, revision: int | None = None
    ) -> dict[str, Any]:
        """The project as a mapping that ``apply`` takes.

        Settings of implicit resources are left out, with a logged warning.

        :param revision: give the project as it was then. Applying that with ``prune``
            rolls back.
        """
        document, losses = exports.export(self._service, caller(context), revision)
        for loss in losses:
            LOG.warning("The export leaves out %s", loss)
        return document

    @_dooming
    def history(
        self,
        context: RequestContext,
        *,
        kind: str | None = None,
        name: str | None = None,
        limit: int | None = 50,
    ) -> Rows:
        """The project's latest changes, oldest first, with ``old`` and ``new`` values.

        An admin whose context has no project gets those of all projects.

        :param kind: only this kind, by its full name.
        :param name: with ``kind``, one resource's name, or its id if it is deleted.
        :param limit: how many; 0 or None for all.
        """
        actor = caller(context)
        return self._service.read(
            lambda store: history.history(store, actor, kind, name, limit)
        )

    @_dooming
    def flows(
        self,
        context: RequestContext,
        *,
        denied: bool = False,
        group: str | None = None,
        since: str | None = None,
        limit: int | None = flows.DEFAULT_LIMIT,
    ) -> dict[str, Any]:
        """The project's recorded ``flows``, oldest first, and those that were ``lost``.

        :param denied: only those that were denied, or passed only in audit mode.
        :param group: only those of an end: a name, an address or a pattern.
        :param since: such as ``"15m"``, ``"30d"`` or ``"2030-01-31T12:00:00Z"``.
        :param limit: how many, shared among the sources; 0 or None for all.
        """
        query = flows.Query(denied, group, since, limit)
        return flows.flows(self._service, caller(context), query)

    @_dooming
    def hits(self, context: RequestContext) -> dict[str, Any]:
        """The ``rule_sets``, their rules and their pairs, with how each was used."""
        return usage.hits(self._service, caller(context))

    @_dooming
    def unused(
        self, context: RequestContext, *, since: str | None = "30d"
    ) -> dict[str, Any]:
        """What has been ``unused`` since then, and the ``watched_seconds`` of that."""
        return usage.unused(self._service, caller(context), since)

    @_dooming
    def learn(
        self,
        context: RequestContext,
        *,
        since: str | None = None,
        tighten: bool = False,
    ) -> dict[str, Any]:
        """A ``policy`` for ``apply`` that also allows what audit mode saw answered.

        It comes with ``notes``, and with ``comments`` by rule set. Nothing is stored.

        :param tighten: also leave out what has not been used.
        """
        tighten = arguments.flag("tighten", tighten)
        return usage.learned(self._service, caller(context), since, tighten)

    @_dooming
    def sync(self) -> bool:
        """Try now to deliver all that is pending. True if nothing is left."""
        self._outside_transaction("sync")
        return not any(driver.backlog for driver in self._service.delivery.sync())

    def tend(self) -> None:
        """Start delivering whatever is due, and return at once.

        A long-running program calls it every second or so. It then takes over what
        other processes have left, and checks the backends every ``audit_interval``.
        """
        self._service.delivery.tend()

    @_dooming
    def status(self) -> dict[str, Any]:
        """The stored ``revision``, and how each of the ``backends`` stands with it.

        ``caught_up`` is true only if all of them enforce it. It covers all projects,
        so show it only to admins. While groups are in audit mode it has ``warnings``.
        """
        self._outside_transaction("status")
        return status.status(self._service)

    @_dooming
    def audit(self, repair: bool = False) -> Lines:
        """What is wrong in the database and the backends, a line for each."""
        self._outside_transaction("audit")
        return [str(finding) for finding in audit.audit(self._service, repair)]

    def describe(self) -> dict[str, description.KindDescription]:
        """Every kind by name, with the attributes that this plugin's drivers add."""
        return description.with_extensions(self._service.extensions)

    def _outside_transaction(self, name: str) -> None:
        if self._service.in_transaction:
            raise exceptions.HTTPBadRequest(f"{name}() cannot run inside a transaction")

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Any]: ...


def caller(context: RequestContext) -> Actor:
    """The rights of a request, which also becomes the one that is logged."""
    actor = Actor.caller(context)
    # oslo.log takes the request id from here.
    context.update_store()
    return actor


for _kind in kinds.KINDS.values():
    for _name, _method in spellings.of_kind(_kind).items():
        setattr(Plugin, _name, _dooming(_method))
