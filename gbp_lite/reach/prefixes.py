"""What is put before a name to say which kind of end it means."""

from gbp_lite.model import kinds

#: Its keys are the kinds that can be an end of a connection.
PREFIXES = {
    kinds.POLICY_TARGET_GROUP: "group:",
    kinds.POLICY_TARGET: "target:",
    kinds.EXTERNAL_POLICY: "external:",
}
