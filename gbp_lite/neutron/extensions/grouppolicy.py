"""The routes below ``/grouppolicy``, with attribute maps from ``Plugin.describe``."""

from typing import Any

from neutron.api import extensions
from neutron.api.v2 import base, resource
from neutron_lib import constants
from neutron_lib.api import extensions as descriptors
from neutron_lib.api import faults
from neutron_lib.plugins import directory

from gbp_lite import KindDescription
from gbp_lite.neutron import plugin

_PREFIX = "/grouppolicy"
_OWNER = ("project_id", "tenant_id")


def _attribute_map(kind: KindDescription) -> dict[str, dict[str, Any]]:
    """It lets nearly all through, as the core checks each value and says more."""
    return {
        name: {
            "allow_post": name != "id",
            "allow_put": name not in ("id", *_OWNER),
            "default": constants.ATTR_NOT_SPECIFIED,
            "is_visible": attribute.visible,
            "is_sort_key": attribute.visible,
            "primary_key": name == "id",
            "required_by_policy": name in _OWNER,
        }
        for name, attribute in kind.attributes.items()
    }


class _Controller(base.Controller):
    def create(self, request: Any, body: Any = None, **more: Any) -> Any:
        """Neutron makes a plural by adding s, and so overlooks a list of policies."""
        name, plural = self.resource, self._collection
        if plural != f"{name}s" and isinstance(body, dict) and plural in body:
            items = self.prepare_request_body(
                request.context,
                {f"{name}s": body[plural]},
                True,
                name,
                self.attr_info,
                True,
            )[f"{name}s"]
            # It checks the single one again, and then goes by the list.
            body = {plural: items, **items[0]}
        return super().create(request, body, **more)


class Grouppolicy(descriptors.ExtensionDescriptor):
    """It has upstream's alias, which clients look for."""

    def get_name(self) -> str:
        return "Group Based Policy"

    def get_alias(self) -> str:
        return plugin.ALIAS

    def get_description(self) -> str:
        return "Groups of workloads, and the rule sets by which they may talk."

    def get_updated(self) -> str:
        return "2026-12-30T00:00:00-00:00"

    def get_resources(self) -> list[Any]:
        service: Any = directory.get_plugin(plugin.PLUGIN_TYPE)
        resources = []
        for kind in service.kinds:
            attributes = _attribute_map(kind)
            controller = _Controller(
                service,
                kind.plural,
                kind.name,
                attributes,
                allow_bulk=True,
                allow_pagination=True,
                allow_sorting=True,
            )
            resources.append(
                extensions.ResourceExtension(
                    kind.plural,
                    resource.Resource(controller, faults.FAULT_MAP),
                    path_prefix=_PREFIX,
                    attr_map=attributes,
                )
            )
        return resources
