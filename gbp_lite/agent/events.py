"""Waits until the kernel or a dnsmasq has something to say."""

import select


class Events:
    """Knows whom each file descriptor concerns. Closing one ends its watch."""

    def __init__(self) -> None:
        self._epoll = select.epoll()
        self._owners: dict[int, str] = {}

    def watch(self, owner: str, descriptor: int) -> None:
        """Have ``wait`` name ``owner`` for as long as the descriptor is readable."""
        self._epoll.register(descriptor, select.EPOLLIN)
        self._owners[descriptor] = owner

    def wait(self, seconds: float) -> set[str]:
        """The owners who have something to read, or none after that long."""
        return {self._owners[descriptor] for descriptor, _ in self._epoll.poll(seconds)}

    def close(self) -> None:
        """End all watches."""
        self._epoll.close()
