"""The class that every policy driver extends."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import ClassVar

from oslo_config import cfg

from gbp_lite.core.contexts import ChangeContext, DriverContext
from gbp_lite.model.extensions import Attribute
from gbp_lite.topology import Cause


class PolicyDriver:
    """Built with no arguments. Define only what you need.

    Hooks are named ``{create,update,delete}_<kind>_{precommit,postcommit}``
    and take a :class:`ChangeContext`.
    """

    #: Names of drivers that must come earlier in the chain.
    requires: ClassVar[Sequence[str]] = ()
    #: What its backend lacks, so that ``why`` denies it: ``Cause.NAME_SERVICE``,
    #: ``Cause.GATEWAY_NAME_SERVICE``, and ``Cause.AUDIT``, which is then refused too.
    unsupported_grants: ClassVar[Collection[Cause]] = ()
    #: By kind, the attributes that it adds.
    extension_attributes: ClassVar[Mapping[str, Sequence[Attribute]]] = {}

    def initialize(self, conf: cfg.ConfigOpts) -> None:
        """Register and read options. Leave connecting for the first hook."""

    def close(self) -> None:
        """Let go of connections."""

    def precommit(self, context: ChangeContext) -> None:
        """Stands in for every precommit hook that is not defined by name.

        The transaction is open, and an exception rolls all of it back. It may
        be run again, so do nothing outside the context. Hooks never overlap.
        """

    def postcommit(self, context: ChangeContext) -> None:
        """Stands in for every postcommit hook that is not defined by name.

        No transaction is open, and this is not the caller's thread. After an
        exception the change is delivered again, or a lone create is undone.
        A call may repeat, so make it safe to.
        """

    def flush(self, context: DriverContext) -> None:
        """Ends a batch of postcommit calls, which count only once it returns."""

    def audit(self, context: DriverContext, repair: bool) -> Iterable[str]:
        """Say how the backend differs from the stored policy, a line for each.

        With ``repair``, also mend it, and still report what was found. Raise if
        something cannot be mended. No transaction is open.
        """
        return ()
