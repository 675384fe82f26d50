"""Keeps an OpenStack Neutron in step with the policy."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from oslo_config import cfg

from gbp_lite import Cause, ChangeContext, ConvergingDriver, DriverContext, exceptions
from gbp_lite.drivers.neutron_mapping import addresses, mirrors, options, validators
from gbp_lite.drivers.neutron_mapping.api import Answer, Api, Request
from gbp_lite.drivers.neutron_mapping.projects import Projects
from gbp_lite.drivers.neutron_mapping.scope import Scope
from gbp_lite.drivers.neutron_mapping.synchronizer import Synchronizer

if TYPE_CHECKING:
    from gbp_lite.drivers.neutron_mapping.cloud import Cloud

# Of delivery_timeout, the part in which a write may start.
_WRITING_SHARE = 0.75


class NeutronMappingDriver(ConvergingDriver):
    """Maps L3 policies to routers, targets to ports, and groups to security groups."""

    requires = ("resource_mapping",)
    # A Neutron router answers no names.
    unsupported_grants = (Cause.GATEWAY_NAME_SERVICE, Cause.AUDIT)
    extension_attributes = mirrors.ATTRIBUTES

    def initialize(self, conf: cfg.ConfigOpts) -> None:
        with _needing_the_extra():
            known = [*options.OPTIONS, *options.keystoneauth_options()]
        conf.register_opts(known, group=options.SECTION)
        self._options = conf[options.SECTION]
        self._seconds = conf.group_policy.delivery_timeout * _WRITING_SHARE
        self._cloud = self._connect(conf)
        look_up = self._cloud.project_id if self._cloud else str
        self._projects = Projects(self._options.projects, look_up)

    def _connect(self, conf: cfg.ConfigOpts) -> "Cloud | None":
        if not self._has_account:
            raise exceptions.ConfigurationError(
                f"[{options.SECTION}] needs cloud, or auth_type and that type's options"
            )
        with _needing_the_extra():
            from gbp_lite.drivers.neutron_mapping.cloud import Cloud
        return Cloud(conf)

    @property
    def _has_account(self) -> bool:
        given = self._options
        return bool(given.cloud or given.auth_type or given.auth_section)

    def _send(self, request: Request) -> Answer:
        assert self._cloud
        return self._cloud.send(request)

    def close(self) -> None:
        if self._cloud:
            self._cloud.close()

    def precommit(self, context: ChangeContext) -> None:
        if context.operation != "delete":
            validators.check(context)
            addresses.note_unnamed(context)

    def converge(
        self,
        context: DriverContext,
        changes: Sequence[ChangeContext] | None,
        repair: bool,
    ) -> Iterable[str]:
        api = Api(self._send, self._seconds)
        scope = (
            Scope.everything(context) if changes is None else Scope.of(context, changes)
        )
        synchronizer = Synchronizer(context, scope, api, self._projects, self._options)
        return synchronizer.converge(repair)


@contextlib.contextmanager
def _needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise exceptions.ConfigurationError(
            f"{error}; install the neutron extra"
        ) from None
