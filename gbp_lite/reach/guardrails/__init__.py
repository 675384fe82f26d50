"""Finds the traffic that is open although a guardrail denies it."""

from gbp_lite.reach.guardrails.breaches import Breach
from gbp_lite.reach.guardrails.idle import idle_ends
from gbp_lite.reach.guardrails.inspection import Inspection
from gbp_lite.reach.guardrails.sides import spellings

__all__ = ["Breach", "Inspection", "idle_ends", "spellings"]
