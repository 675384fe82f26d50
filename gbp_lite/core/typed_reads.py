"""Tells editors what a context's reads return.

Generated from ``model/kinds.py`` by ``tox -e generate``. Do not edit.
"""

# mypy: disable-error-code="overload-overlap"

from collections.abc import Callable, Collection
from typing import Any, Literal, Protocol, cast, overload

from gbp_lite import resources
from gbp_lite.model.schema import Filters, Resource


class Get(Protocol):
    """Only a whole resource has its kind's type."""

    @overload
    def __call__(
        self, kind: Literal["network"], id: str, fields: None = None
    ) -> resources.Network: ...
    @overload
    def __call__(
        self, kind: Literal["subnet"], id: str, fields: None = None
    ) -> resources.Subnet: ...
    @overload
    def __call__(
        self, kind: Literal["router"], id: str, fields: None = None
    ) -> resources.Router: ...
    @overload
    def __call__(
        self, kind: Literal["port"], id: str, fields: None = None
    ) -> resources.Port: ...
    @overload
    def __call__(
        self, kind: Literal["floatingip"], id: str, fields: None = None
    ) -> resources.FloatingIp: ...
    @overload
    def __call__(
        self, kind: Literal["external_segment"], id: str, fields: None = None
    ) -> resources.ExternalSegment: ...
    @overload
    def __call__(
        self, kind: Literal["nat_pool"], id: str, fields: None = None
    ) -> resources.NatPool: ...
    @overload
    def __call__(
        self, kind: Literal["l3_policy"], id: str, fields: None = None
    ) -> resources.L3Policy: ...
    @overload
    def __call__(
        self, kind: Literal["l2_policy"], id: str, fields: None = None
    ) -> resources.L2Policy: ...
    @overload
    def __call__(
        self, kind: Literal["policy_classifier"], id: str, fields: None = None
    ) -> resources.PolicyClassifier: ...
    @overload
    def __call__(
        self, kind: Literal["policy_action"], id: str, fields: None = None
    ) -> resources.PolicyAction: ...
    @overload
    def __call__(
        self, kind: Literal["policy_rule"], id: str, fields: None = None
    ) -> resources.PolicyRule: ...
    @overload
    def __call__(
        self, kind: Literal["policy_rule_set"], id: str, fields: None = None
    ) -> resources.PolicyRuleSet: ...
    @overload
    def __call__(
        self, kind: Literal["network_service_policy"], id: str, fields: None = None
    ) -> resources.NetworkServicePolicy: ...
    @overload
    def __call__(
        self, kind: Literal["application_policy_group"], id: str, fields: None = None
    ) -> resources.ApplicationPolicyGroup: ...
    @overload
    def __call__(
        self, kind: Literal["policy_target_group"], id: str, fields: None = None
    ) -> resources.PolicyTargetGroup: ...
    @overload
    def __call__(
        self, kind: Literal["policy_target"], id: str, fields: None = None
    ) -> resources.PolicyTarget: ...
    @overload
    def __call__(
        self, kind: Literal["external_policy"], id: str, fields: None = None
    ) -> resources.ExternalPolicy: ...
    @overload
    def __call__(
        self, kind: Literal["guardrail"], id: str, fields: None = None
    ) -> resources.Guardrail: ...
    @overload
    def __call__(
        self, kind: str, id: str, fields: Collection[str] | None = None
    ) -> Resource: ...


class Listing(Protocol):
    """Only a whole resource has its kind's type."""

    @overload
    def __call__(
        self,
        kind: Literal["network"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.Network]: ...
    @overload
    def __call__(
        self,
        kind: Literal["subnet"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.Subnet]: ...
    @overload
    def __call__(
        self,
        kind: Literal["router"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.Router]: ...
    @overload
    def __call__(
        self, kind: Literal["port"], filters: Filters | None = None, fields: None = None
    ) -> list[resources.Port]: ...
    @overload
    def __call__(
        self,
        kind: Literal["floatingip"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.FloatingIp]: ...
    @overload
    def __call__(
        self,
        kind: Literal["external_segment"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.ExternalSegment]: ...
    @overload
    def __call__(
        self,
        kind: Literal["nat_pool"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.NatPool]: ...
    @overload
    def __call__(
        self,
        kind: Literal["l3_policy"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.L3Policy]: ...
    @overload
    def __call__(
        self,
        kind: Literal["l2_policy"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.L2Policy]: ...
    @overload
    def __call__(
        self,
        kind: Literal["policy_classifier"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.PolicyClassifier]: ...
    @overload
    def __call__(
        self,
        kind: Literal["policy_action"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.PolicyAction]: ...
    @overload
    def __call__(
        self,
        kind: Literal["policy_rule"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.PolicyRule]: ...
    @overload
    def __call__(
        self,
        kind: Literal["policy_rule_set"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.PolicyRuleSet]: ...
    @overload
    def __call__(
        self,
        kind: Literal["network_service_policy"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.NetworkServicePolicy]: ...
    @overload
    def __call__(
        self,
        kind: Literal["application_policy_group"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.ApplicationPolicyGroup]: ...
    @overload
    def __call__(
        self,
        kind: Literal["policy_target_group"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.PolicyTargetGroup]: ...
    @overload
    def __call__(
        self,
        kind: Literal["policy_target"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.PolicyTarget]: ...
    @overload
    def __call__(
        self,
        kind: Literal["external_policy"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.ExternalPolicy]: ...
    @overload
    def __call__(
        self,
        kind: Literal["guardrail"],
        filters: Filters | None = None,
        fields: None = None,
    ) -> list[resources.Guardrail]: ...
    @overload
    def __call__(
        self,
        kind: str,
        filters: Filters | None = None,
        fields: Collection[str] | None = None,
    ) -> list[Resource]: ...


def get(method: Callable[..., Any]) -> Get:
    """Changes the method's type, and nothing else."""
    return cast(Get, method)


def listing(method: Callable[..., Any]) -> Listing:
    """Changes the method's type, and nothing else."""
    return cast(Listing, method)
