"""What ``gbp-lite run --group`` asks of the agent."""

from typing import Any

from gbp_lite.agent import layout
from gbp_lite.agent.containers.containers import Containers
from gbp_lite.agent.containers.fields import WORD, Fields
from gbp_lite.core.agent_service import Attachment, Wish


class Run:
    """``routes`` has a method for each path."""

    def __init__(self, containers: Containers) -> None:
        self._containers = containers
        self.routes = {"/run/begin": self._begin, "/run/end": self._end}

    def _begin(self, call: Fields) -> dict[str, Any]:
        wish = Wish(
            _owner(call),
            call.require("name"),
            call.require("group"),
            call.get("project"),
        )
        with self._containers.only(wish.owner):
            plug = self._containers.add(
                wish, Attachment(call.require("namespace"), "eth0")
            )
        return {"name_server": plug.name_server}

    def _end(self, call: Fields) -> dict[str, Any]:
        self._containers.release(_owner(call))
        return {}


def _owner(call: Fields) -> str:
    return f"{layout.RUN}:{call.require('id', WORD)}"
