"""Every error that gbp_lite raises on purpose.

Class names are upstream GBP's and Neutron's, since clients match on them.
"""

import typing


class GroupPolicyError(Exception):
    """The base of all errors. ``status`` is the matching HTTP status."""

    status = 500

    @property
    def type(self) -> str:
        """The error's name on the wire."""
        return type(self).__name__


class ConfigurationError(GroupPolicyError):
    """An option or the driver chain is wrong, so nothing can start."""


class GroupPolicyDriverError(GroupPolicyError):
    """A driver's hook failed."""


class ResourcesFailed(GroupPolicyDriverError):
    """Raised by ``flush``, ``audit`` or ``converge``, once all the rest is done.

    ``reasons`` says what is wrong with each resource that failed, by its id. Only
    those show ``ERROR`` and are delivered again, whether or not they were in the batch.
    A reason may be a ``BackendConflict``.
    """

    def __init__(self, reasons: typing.Mapping[str, object]) -> None:
        self.reasons = {id: str(reason) for id, reason in reasons.items()}
        self._conflicts = {
            id for id, reason in reasons.items() if isinstance(reason, BackendConflict)
        }
        super().__init__("; ".join(f"{id}: {why}" for id, why in self.reasons.items()))

    def error_of(self, id: str) -> GroupPolicyDriverError:
        """One resource's reason, as the error that it counts as."""
        error = BackendConflict if id in self._conflicts else GroupPolicyDriverError
        return error(self.reasons[id])


class RetryLater(GroupPolicyError):
    """Raised by a driver whose backend cannot be used just now.

    A postcommit hook, ``flush``, ``audit`` or ``converge`` may raise it. A change stays
    stored, shows ``BUILD``, and is delivered again. An audit counts as failed.
    """

    status = 503


class PolicyNotEnforced(GroupPolicyError):
    """``apply`` has stored the policy, but a backend has yet to put it in force.

    ``result`` is what ``apply`` would have returned. Delivery goes on.
    """

    status = 503

    def __init__(
        self, message: str, result: dict[str, typing.Any] | None = None
    ) -> None:
        super().__init__(message)
        self.result = result


class DatabaseError(GroupPolicyError):
    """The database cannot be reached, read or written."""

    status = 503


class DatabaseBusy(DatabaseError):
    """Another writer held the write lock for too long."""


class TransactionAborted(GroupPolicyError):
    """An earlier error has doomed the open transaction."""


class BadRequest(GroupPolicyError):
    """The base of refusals of what a request says."""

    status = 400


class PolicyNotAuthorized(GroupPolicyError):
    """The caller may not do this."""

    status = 403


class GbpResourceNotFound(GroupPolicyError):
    """The base of errors for what is missing, or hidden from the caller."""

    status = 404


class Conflict(GroupPolicyError):
    """The base of refusals that depend on what else is stored."""

    status = 409


class BackendConflict(Conflict, GroupPolicyDriverError):
    """Raised by a driver whose backend has the name or the address in use already.

    It is a failure like any other, but the caller of a create gets this, and so 409.
    """


class ResourceInUse(Conflict):
    """The base of refusals to take away what something else needs."""


class RevisionNumberConstraintFailed(GroupPolicyError):
    """Something changed after the caller read it."""

    status = 412


class PolicyTargetNotFound(GbpResourceNotFound):
    """No such policy target."""


class PolicyTargetGroupNotFound(GbpResourceNotFound):
    """No such group."""


class ApplicationPolicyGroupNotFound(GbpResourceNotFound):
    """No such application policy group."""


class L2PolicyNotFound(GbpResourceNotFound):
    """No such L2 policy."""


class L3PolicyNotFound(GbpResourceNotFound):
    """No such L3 policy."""


class PolicyClassifierNotFound(GbpResourceNotFound):
    """No such classifier."""


class PolicyActionNotFound(GbpResourceNotFound):
    """No such action."""


class PolicyRuleNotFound(GbpResourceNotFound):
    """No such rule."""


class PolicyRuleSetNotFound(GbpResourceNotFound):
    """No such rule set."""


class NetworkServicePolicyNotFound(GbpResourceNotFound):
    """No such network service policy."""


class ExternalPolicyNotFound(GbpResourceNotFound):
    """No such external policy."""


class ExternalSegmentNotFound(GbpResourceNotFound):
    """No such external segment."""


class NATPoolNotFound(GbpResourceNotFound):
    """No such NAT pool."""


class GuardrailNotFound(GbpResourceNotFound):
    """No such guardrail."""


class TagNotFound(GbpResourceNotFound):
    """The resource has no such tag."""


class NetworkNotFound(GbpResourceNotFound):
    """No such network."""


class SubnetNotFound(GbpResourceNotFound):
    """No such subnet."""


class PortNotFound(GbpResourceNotFound):
    """No such port."""


class RouterNotFound(GbpResourceNotFound):
    """No such router."""


class FloatingIPNotFound(GbpResourceNotFound):
    """No such floating address."""


class PolicyTargetGroupInUse(ResourceInUse):
    """The group still has targets, or one that has moved has an address there."""


class L2PolicyInUse(ResourceInUse):
    """The L2 policy still has groups."""


class L3PolicyInUse(ResourceInUse):
    """The L3 policy still has L2 policies."""


class NetworkServicePolicyInUse(ResourceInUse):
    """A group uses the network service policy."""


class PolicyClassifierInUse(ResourceInUse):
    """A rule uses the classifier."""


class PolicyActionInUse(ResourceInUse):
    """A rule uses the action."""


class PolicyRuleInUse(ResourceInUse):
    """A rule set holds the rule."""


class PolicyRuleSetInUse(ResourceInUse):
    """A group or external policy provides or consumes the rule set."""


class ExternalSegmentInUse(ResourceInUse):
    """The segment has L3 policies, external policies or NAT pools."""


class NatPoolinUseByNSP(ResourceInUse):
    """A group behind the pool's segment asks for floating addresses."""


class NatPoolInUseByPort(ResourceInUse):
    """Addresses of the NAT pool are given out."""


class L3PEsinUseByNSP(ResourceInUse):
    """The L3 policy's segments carry floating addresses."""


class NetworkInUse(ResourceInUse):
    """The network has ports or an L2 policy."""


class SubnetInUse(ResourceInUse):
    """The subnet has addresses given out, or belongs to a policy."""


class PortInUse(ResourceInUse):
    """The port belongs to a target or to a router."""


class RouterInUse(ResourceInUse):
    """The router belongs to an L3 policy."""


class NoSubnetAvailable(Conflict):
    """The L3 policy's pool has no room for another subnet."""


class IpAddressGenerationFailure(Conflict):
    """No address is free."""


class IpAddressInUse(Conflict):
    """The address is allocated, held or reserved."""


class MacAddressInUse(Conflict):
    """Another port on the network has the MAC address."""


class OverQuota(Conflict):
    """The project has as many of this kind as it may."""


class PublishedPortInUse(Conflict):
    """The host's port is published already, or a program has it."""

    def __init__(self, message: str, target_id: str | None = None) -> None:
        super().__init__(message)
        self.target_id = target_id


class GuardrailViolation(Conflict):
    """The change would let traffic pass that a guardrail denies."""

    def __init__(self, message: str, guardrail_id: str | None = None) -> None:
        super().__init__(message)
        self.guardrail_id = guardrail_id


class HTTPBadRequest(BadRequest):
    """An attribute is unknown, missing, read-only or malformed."""


class SharedResourceReferenceError(BadRequest):
    """A shared resource refers to a private one."""


class InvalidSharedAttributeUpdate(BadRequest):
    """Others depend on the resource being shared."""


class InvalidSharedResource(BadRequest):
    """This resource cannot be shared."""


class CrossTenantPolicyTargetGroupL2PolicyNotSupported(BadRequest):
    """A group and its L2 policy are in different projects."""


class CrossTenantL2PolicyL3PolicyNotSupported(BadRequest):
    """An L2 policy and its L3 policy are in different projects."""


class NonSharedNetworkOnSharedL2PolicyNotSupported(BadRequest):
    """A shared L2 policy is on a private network."""


class InvalidNetworkAccess(BadRequest):
    """The L2 policy may not use that network."""


class InvalidRouterAccess(BadRequest):
    """The router belongs to another project."""


class InvalidIpPoolVersion(BadRequest):
    """The pool does not match ``ip_version``."""


class InvalidIpPoolSize(BadRequest):
    """The pool is too small."""


class InvalidIpPoolPrefixLength(BadRequest):
    """The pool is the whole address space."""


class InvalidDefaultSubnetPrefixLength(BadRequest):
    """``subnet_prefix_length`` is out of range."""


class SubnetPrefixLengthExceedsIpPool(BadRequest):
    """Subnets would be larger than the pool."""


class OverlappingIPPoolsInSameTenantNotAllowed(BadRequest):
    """The pool overlaps another L3 policy's in the project."""


class ExternalSegmentSubnetOverlapsWithL3PIpPool(BadRequest):
    """An L3 policy's pool overlaps its segment."""


class ExternalRouteOverlapsWithL3PIpPool(BadRequest):
    """An L3 policy's pool overlaps a route of its segment."""


class IdenticalExternalRoute(BadRequest):
    """Two segments of an L3 policy route the same destination."""


class ExternalRouteNextHopNotInExternalSegment(BadRequest):
    """A next hop is outside the segment."""


class InvalidL3PExternalIPAddress(BadRequest):
    """An L3 policy's address is outside the segment."""


class IpAddressOverlappingInExternalSegment(BadRequest):
    """Another L3 policy has that address on the segment."""


class GroupPolicyInvalidProtocol(BadRequest):
    """The protocol is unknown."""


class L2PolicyUpdateOfPolicyTargetGroupNotSupported(BadRequest):
    """A group cannot move to another L2 policy."""


class L3PolicyUpdateOfL2PolicyNotSupported(BadRequest):
    """An L2 policy cannot move to another L3 policy."""


class PolicyTargetRequiresPolicyTargetGroup(BadRequest):
    """A target needs a group."""


class PolicyTargetGroupUpdateOfPolicyTargetNotSupported(BadRequest):
    """A target cannot move to another L3 policy, or be left without a group."""


class InvalidPortExtraAttributes(BadRequest):
    """``fixed_ips`` is outside the target's group."""


class InvalidPortForPTG(BadRequest):
    """The port's addresses are outside the target's group."""


class InvalidSubnetForPTG(BadRequest):
    """The group cannot use that subnet."""


class PolicyTargetGroupSubnetRemovalNotSupported(BadRequest):
    """A group's subnets may only grow."""


class UnsettingInjectDefaultRouteOfL2PolicyNotSupported(BadRequest):
    """``inject_default_route`` must stay true."""


class L3PolicyMultipleRoutersNotSupported(BadRequest):
    """An L3 policy has one router."""


class L3PolicyRoutersUpdateNotSupported(BadRequest):
    """An L3 policy's router is fixed."""


class InvalidSubnetForES(BadRequest):
    """The segment cannot use that subnet."""


class InvalidAttributeUpdateForES(BadRequest):
    """That attribute of a segment is fixed."""


class ThreeLevelPolicyRuleSetHierarchyNotSupported(BadRequest):
    """A child rule set cannot have children."""


class BadPolicyRuleSetRelationship(BadRequest):
    """That rule set cannot be a child of this one."""


class OverlappingSubnetForNATPoolInES(BadRequest):
    """The NAT pool straddles a subnet of its segment."""


class OverlappingNATPoolInES(BadRequest):
    """The NAT pool overlaps another on its segment."""


class InvalidNetworkServiceParameters(BadRequest):
    """The service parameters are not supported."""


class NSPRequiresES(BadRequest):
    """Floating addresses need an external segment."""


class NSPRequiresNatPool(BadRequest):
    """Floating addresses need a NAT pool."""


class DefaultL3PolicyAlreadyExists(BadRequest):
    """The project already has a default L3 policy."""


class DefaultExternalSegmentAlreadyExists(BadRequest):
    """The project already has a default segment."""
