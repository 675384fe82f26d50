"""Cuts long lists into pages."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Generic, TypeVar

_T = TypeVar("_T")


@dataclasses.dataclass(frozen=True)
class Window(Generic[_T]):
    """One page of a list. ``parameter`` holds its number in the address."""

    shown: Sequence[_T]
    parameter: str
    number: int
    size: int
    total: int

    @classmethod
    def on(
        cls, whole: Sequence[_T], parameter: str, number: int, size: int
    ) -> "Window[_T]":
        """A number past the end gives the last page, as the list may have shrunk."""
        number = min(number, math.ceil(len(whole) / size) or 1)
        shown = whole[(number - 1) * size : number * size]
        return cls(shown, parameter, number, size, len(whole))

    @property
    def first(self) -> int:
        """The position of the first that is shown, from 1."""
        return (self.number - 1) * self.size + 1

    @property
    def last(self) -> int:
        """That of the last."""
        return min(self.number * self.size, self.total)
