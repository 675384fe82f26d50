"""Keeps OVN's northbound database in step with the policy."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from oslo_config import cfg

from gbp_lite import Cause, ChangeContext, ConvergingDriver, DriverContext, exceptions
from gbp_lite.drivers.ovn_mapping import options


class OvnMappingDriver(ConvergingDriver):
    """Maps L3 policies to routers, networks to switches, and groups to port groups."""

    requires = ("resource_mapping",)
    # An OVN router answers no names, and a metered log is too lossy to learn from.
    unsupported_grants = (Cause.GATEWAY_NAME_SERVICE, Cause.AUDIT)

    def initialize(self, conf: cfg.ConfigOpts) -> None:
        try:
            from gbp_lite.drivers.ovn_mapping.synchronizer import Synchronizer
        except ModuleNotFoundError as error:
            raise exceptions.ConfigurationError(
                f"{error}; install the ovn extra"
            ) from None
        options.register(conf)
        self._options = conf[options.SECTION]
        _check(self._options)
        self._synchronizer = Synchronizer(self._options)

    def create_l3_policy_precommit(self, context: ChangeContext) -> None:
        """Refuse external segments unless ``gateway_chassis`` is configured."""
        if context.current["external_segments"] and not self._options.gateway_chassis:
            raise exceptions.BadRequest(
                "an L3 policy on an external segment needs [ovn_mapping] "
                "gateway_chassis"
            )

    update_l3_policy_precommit = create_l3_policy_precommit

    def create_external_policy_precommit(self, context: ChangeContext) -> None:
        """Refuse ``domains``."""
        if context.current["domains"]:
            raise exceptions.BadRequest(
                "ovn_mapping: domains need the Linux agent, as an OVN router resolves "
                "no names"
            )

    update_external_policy_precommit = create_external_policy_precommit

    def create_policy_target_precommit(self, context: ChangeContext) -> None:
        """Refuse ``published_ports``."""
        if context.current["published_ports"]:
            raise exceptions.BadRequest(
                "ovn_mapping: published_ports need the Linux agent; give the target a "
                "floating address instead"
            )

    update_policy_target_precommit = create_policy_target_precommit

    def converge(
        self,
        context: DriverContext,
        changes: Sequence[ChangeContext] | None,
        repair: bool,
    ) -> Iterable[str]:
        return self._synchronizer.converge(context, changes, repair)


def _check(given: Any) -> None:
    uses_tls = any(remote.startswith("ssl:") for remote in given.nb_connection)
    for name in options.TLS_FILES:
        path = given[name]
        is_valid = os.access(path or "", os.R_OK) if uses_tls else path is None
        if not is_valid:
            raise exceptions.ConfigurationError(
                f"[ovn_mapping] {name}: an ssl: connection needs a readable file, "
                "and others take none"
            )
    if (given.inactivity_probe or 0) >= given.timeout:
        raise exceptions.ConfigurationError(
            "[ovn_mapping] inactivity_probe: it must be less than timeout, "
            f"{given.timeout:g} s, or no probe would ever be sent"
        )
