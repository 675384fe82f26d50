"""``plan`` and ``apply``, as one caller runs them on its project."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gbp_lite import exceptions
from gbp_lite.core import agent_reports
from gbp_lite.core.agent_service import AgentService
from gbp_lite.core.chain import LoadedDriver
from gbp_lite.core.contexts import ChangeContext
from gbp_lite.core.delivery.dispatcher import Waiting
from gbp_lite.core.driver import PolicyDriver
from gbp_lite.core.request import Actor
from gbp_lite.core.service import Service
from gbp_lite.drivers import trace as tracing
from gbp_lite.model import values
from gbp_lite.model.extensions import Extensions
from gbp_lite.model.text import counted, quote
from gbp_lite.plugin import arguments, questions
from gbp_lite.policyfile import reader, run
from gbp_lite.policyfile.document import DEFAULT_PROJECT, Document
from gbp_lite.policyfile.outcome import Outcome
from gbp_lite.reach.visibility import Viewer

Source = str | os.PathLike[str] | Mapping[str, Any]
#: A policy file or a directory of them, a mapping with a file's keys, or several.
PolicySource = Source | Sequence[Source]
Trace = Callable[[str], object]

_MOST_PROBLEMS = 5


def read_for(service: Service, actor: Actor, policy: PolicySource) -> Document:
    """Only an admin can do without a project of its own."""
    project_id = actor.project_id if actor.is_admin else questions.project_of(actor)
    return read(policy, service.extensions, project_id)


def read(
    policy: PolicySource,
    extensions: Extensions,
    project_id: str | None = None,
    *,
    project: str | None = None,
) -> Document:
    """A policy that names no project is for ``project_id``, or else ``default``.

    :param project: in place of whichever that would be.
    """
    if project is not None:
        arguments.parse("project", values.PROJECT, project)
        if not project or project != project.strip():
            raise exceptions.HTTPBadRequest(
                "project: give a name without spaces around it"
            )
    sources = list(policy) if isinstance(policy, list | tuple) else [policy]
    if not sources:
        raise exceptions.HTTPBadRequest("policy: the list is empty")
    given: list[str | Mapping[str, Any]] = []
    for source in sources:
        path = os.fspath(source) if isinstance(source, os.PathLike) else source
        if not isinstance(path, str | Mapping) or (
            isinstance(path, str) and "\0" in path
        ):
            raise exceptions.HTTPBadRequest(
                f"policy: expected a path or a mapping, not {quote(source)}"
            )
        given.append(path)
    return reader.read(given, project_id or DEFAULT_PROJECT, project, extensions)


class _Echo(PolicyDriver):
    """Has no postcommit hook, which would give it a lasting place in the log."""

    def __init__(self, trace: Trace, actor: Actor) -> None:
        self._trace = trace
        self._viewer = Viewer(actor.viewer)

    def precommit(self, context: ChangeContext) -> None:
        if self._viewer.may_see(context.current):
            self._trace(
                tracing.line(
                    context.operation, context.kind, "precommit", context.current
                )
            )


def apply(
    service: Service,
    actor: Actor,
    document: Document,
    *,
    prune: bool,
    if_revision: int | None,
    trace: Trace | None,
    advance: Callable[[], None] = lambda: None,
) -> Outcome:
    """Store the document and start delivering it, without waiting."""
    if not (trace is None or callable(trace)):
        raise exceptions.HTTPBadRequest("trace: expected a function, such as print")
    if_revision = arguments.revision("if_revision", if_revision)
    echo = [LoadedDriver("--trace", _Echo(trace, actor))] if trace else []
    outcome = run.run(
        service,
        actor,
        document,
        prune=prune,
        if_revision=if_revision,
        last_drivers=echo,
        advance=advance,
    )
    if trace:
        for step in outcome.steps:
            trace(tracing.line(step.operation, step.kind, "postcommit", step.as_json()))
    service.delivery.wake()
    return outcome


def unenforced(
    service: Service,
    actor: Actor,
    project_id: str,
    *,
    wait: bool,
    waiting: Waiting | None = None,
) -> list[str]:
    """Wait for the backends, and say what they have not put in force.

    :param wait: for the agent to have done its work, and not just to be alive.
    """
    lines = _undelivered(service, actor, waiting)
    if wait and _expects_agent(service):
        errors = AgentService(service).wait_for_agent(project_id)
        return lines + [f"the policy is stored, but {error}" for error in errors]
    return lines + agent_reports.absence(service)


def _undelivered(service: Service, actor: Actor, waiting: Waiting | None) -> list[str]:
    if not service.delivery.drivers:
        return []
    statuses = service.delivery.settle(waiting=waiting)
    if actor.viewer is not None and any(status.backlog for status in statuses):
        statuses = service.delivery.statuses_in(actor.viewer)
    lines = []
    for status in statuses:
        if status.backlog:
            lines += status.problems(_MOST_PROBLEMS)
            lines.append(
                f"the policy is stored, but driver {status.driver!r} has yet to take "
                f"{counted(status.backlog, 'change')}; `gbp-lite sync` tries again"
            )
    return lines


def _expects_agent(service: Service) -> bool:
    """With no other backend, one that has never run may be starting just now."""
    has_other_backend = any(
        not isinstance(driver.instance, tracing.TraceDriver)
        for driver in service.chain.postcommit
    )
    return not has_other_backend or AgentService(service).last_report() is not None
