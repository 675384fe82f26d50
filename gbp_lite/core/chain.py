"""Loads the drivers, checks them, and finds their hooks."""

import contextlib
import inspect
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import stevedore
from oslo_config import cfg
from oslo_log import log

from gbp_lite import exceptions
from gbp_lite.core import option_checks
from gbp_lite.core.contexts import Hook, Misuse
from gbp_lite.core.converging import ConvergingDriver, also_noting
from gbp_lite.core.driver import PolicyDriver
from gbp_lite.model import kinds
from gbp_lite.model.extensions import Extensions
from gbp_lite.model.text import printable, quote, suggest
from gbp_lite.topology import Cause
from gbp_lite.topology.grants import NAME_SERVICE_CAUSES

LOG = log.getLogger(__name__)

NAMESPACE = "gbp_lite.policy_drivers"
OPERATIONS = ("create", "update", "delete")
PHASES = ("precommit", "postcommit")

_HOOKS = {
    f"{operation}_{kind}_{phase}": (operation, kind, phase)
    for operation, kind, phase in itertools.product(OPERATIONS, kinds.KINDS, PHASES)
}
_HOOK_NAMES = (*_HOOKS, *PHASES)
_OPTIONAL_CAUSES = NAME_SERVICE_CAUSES | {Cause.AUDIT}

_NEVER_RUN = (
    inspect.iscoroutinefunction,
    inspect.isgeneratorfunction,
    inspect.isasyncgenfunction,
)


class LoadedDriver:
    """One driver in the chain."""

    def __init__(self, name: str, instance: PolicyDriver) -> None:
        self.name = name
        self.instance = instance
        self.hooks: dict[tuple[str, str, str], Hook] = {}
        for hook_name, key in _HOOKS.items():
            _, _, phase = key
            if hasattr(instance, hook_name):
                self.hooks[key] = getattr(instance, hook_name)
                if phase == "postcommit" and isinstance(instance, ConvergingDriver):
                    self.hooks[key] = also_noting(instance, self.hooks[key])
            elif self.defines(phase):
                self.hooks[key] = getattr(instance, phase)
        self.phases = {phase for _, _, phase in self.hooks}
        if self.defines("flush"):
            self.phases.add("postcommit")

    def defines(self, method: str) -> bool:
        """Whether the driver overrides this method of ``PolicyDriver``."""
        function = getattr(getattr(self.instance, method), "__func__", None)
        return function is not getattr(PolicyDriver, method)

    def blame(self, hook_name: str, error: BaseException) -> str:
        """One line that names the driver and the cause, and a hook that has failed."""
        plain = isinstance(error, Misuse | exceptions.GroupPolicyError)
        cause = str(error) if plain else f"{type(error).__name__}: {error}"
        is_down = isinstance(error, exceptions.RetryLater)
        state = "has to try again later" if is_down else f"failed in {hook_name}"
        return printable(f"driver {self.name!r} {state}: {cause}")[:1000]


class Chain:
    """The started drivers, in order. A bad one raises ``ConfigurationError``."""

    def __init__(
        self, conf: cfg.ConfigOpts, classes: Mapping[str, type[PolicyDriver]]
    ) -> None:
        """``classes`` stand in for entry points of the same names."""
        found = _classes(conf, classes)
        self.extensions = _extensions(found)
        self.drivers: list[LoadedDriver] = []
        try:
            for name, driver_class in found.items():
                self.drivers.append(self._start(name, driver_class, conf))
        except BaseException:
            self.close()
            raise
        self.postcommit = [
            driver for driver in self.drivers if "postcommit" in driver.phases
        ]

    def _start(
        self, name: str, driver_class: type[PolicyDriver], conf: cfg.ConfigOpts
    ) -> LoadedDriver:
        earlier = [driver.name for driver in self.drivers]
        if isinstance(driver_class.requires, str):
            raise _refusal(name, "must give `requires` as a list of names")
        for needed in driver_class.requires:
            if needed not in earlier:
                raise _refusal(name, f"must come after {needed!r} in policy_drivers")
        if not _OPTIONAL_CAUSES.issuperset(driver_class.unsupported_grants):
            raise _refusal(
                name,
                "may list only the two causes of name service, and audit mode, in "
                "`unsupported_grants`; other traffic must be enforced, or refused in "
                "precommit",
            )
        for method in dir(driver_class):
            if problem := _misspelling(method):
                raise _refusal(name, problem)
        try:
            driver = driver_class()
            _check_hooks(driver)
            _initialize(driver, conf)
            if driver.extension_attributes is not driver_class.extension_attributes:
                raise exceptions.ConfigurationError(
                    "`extension_attributes` must be set on the class"
                )
        except Exception as error:
            if isinstance(error, cfg.Error):
                option_checks.check_values(conf)
            plain = isinstance(error, exceptions.GroupPolicyError)
            cause = error if plain else f"{type(error).__name__}: {error}"
            hints = "".join(f"; {typo}" for typo in option_checks.typos(conf))
            raise _refusal(name, f"cannot start: {cause}{hints}") from error
        return LoadedDriver(name, driver)

    @property
    def unsupported_grants(self) -> set[Cause]:
        """The causes of the grants that some backend does not put in force."""
        return {
            cause
            for driver in self.drivers
            for cause in driver.instance.unsupported_grants
        }

    def close(self) -> None:
        """Close the drivers, last first. A failure is only logged."""
        for driver in reversed(self.drivers):
            try:
                driver.instance.close()
            except Exception as error:
                LOG.warning("%s", driver.blame("close", error))


def _classes(
    conf: cfg.ConfigOpts, given: Mapping[str, type[PolicyDriver]]
) -> dict[str, type[PolicyDriver]]:
    """Those that ``policy_drivers`` names, in its order."""
    names = [name for name in conf.group_policy.policy_drivers if name]
    found = {**_entry_points([name for name in names if name not in given]), **given}
    for name in names:
        if names.count(name) > 1:
            raise _refusal(name, "is listed twice in policy_drivers")
        if not (
            isinstance(found[name], type) and issubclass(found[name], PolicyDriver)
        ):
            raise _refusal(name, "is not a subclass of gbp_lite.PolicyDriver")
    return {name: found[name] for name in names}


def _extensions(classes: Mapping[str, type[PolicyDriver]]) -> Extensions:
    extensions = Extensions()
    for name, driver_class in classes.items():
        try:
            extensions.add(name, driver_class.extension_attributes)
        except ValueError as error:
            raise _refusal(name, f"has bad extension_attributes: {error}") from None
    return extensions


def configured_extensions(conf: cfg.ConfigOpts) -> Extensions:
    """The attributes that the configured drivers add. No driver is started."""
    return _extensions(_classes(conf, {}))


def _misspelling(method: str) -> str | None:
    looks_like_hook = not method.startswith("_") and (
        method.startswith(tuple(f"{operation}_" for operation in OPERATIONS))
        or method.endswith("commit")
    )
    if not looks_like_hook or method in _HOOK_NAMES:
        return None
    in_full = method.replace("_group_", "_policy_target_group_")
    return f"has an unknown hook {method!r}{suggest(in_full, _HOOK_NAMES)}"


def _check_hooks(driver: PolicyDriver) -> None:
    """Else these would show only at the first call, or never."""
    for name in (*_HOOK_NAMES, "flush"):
        if not hasattr(driver, name):
            continue
        hook = getattr(driver, name)
        if any(test(hook) for test in _NEVER_RUN):
            raise exceptions.ConfigurationError(
                f"its hook {name!r} is async or yields, so it would never run"
            )
        try:
            # A built-in function may not tell its signature.
            with contextlib.suppress(ValueError):
                inspect.signature(hook, follow_wrapped=False).bind("context")
        except TypeError:
            raise exceptions.ConfigurationError(
                f"its hook {name!r} must take one argument, the context"
            ) from None


def _initialize(driver: PolicyDriver, conf: cfg.ConfigOpts) -> None:
    """oslo.config checks ``required`` as it parses, which is before this."""
    not_its_own = option_checks.required(conf)
    try:
        driver.initialize(conf)
    except Exception:
        # The None that it has read may well be the cause.
        option_checks.check_given(conf, option_checks.required(conf) - not_its_own)
        raise
    try:
        option_checks.check_given(conf, option_checks.required(conf) - not_its_own)
    except exceptions.ConfigurationError:
        driver.close()
        raise


def _refusal(name: str, problem: str) -> exceptions.ConfigurationError:
    return exceptions.ConfigurationError(printable(f"driver {quote(name)} {problem}"))


def installed() -> list[str]:
    """The sorted names of the drivers that have an entry point."""
    from importlib import metadata

    return sorted({point.name for point in metadata.entry_points(group=NAMESPACE)})


def _entry_points(names: Sequence[str]) -> dict[str, Any]:
    # Left to itself, stevedore only logs these two failures.
    def missing(absent: Any) -> None:
        name, known = min(absent), installed()
        hint = suggest(name, known) or f"; there are: {', '.join(known)}"
        raise _refusal(name, f"is not installed{hint}")

    def broken(manager: Any, entry_point: Any, error: BaseException) -> None:
        cause = f"{type(error).__name__}: {error}"
        raise _refusal(entry_point.name, f"cannot be imported: {cause}") from error

    manager: stevedore.NamedExtensionManager[Any] = stevedore.NamedExtensionManager(
        NAMESPACE,
        names,
        name_order=True,
        on_missing_entrypoints_callback=missing,
        on_load_failure_callback=broken,
    )
    return {extension.name: extension.plugin for extension in manager}
