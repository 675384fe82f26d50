"""``neutron_mapping`` from the inside, where it needs no account and no free worker."""

import functools
from typing import TYPE_CHECKING, Any

import webob
from neutron.api import extensions
from neutron.pecan_wsgi import app
from neutron_lib import context
from oslo_config import cfg

from gbp_lite.drivers.neutron_mapping import NeutronMappingDriver
from gbp_lite.drivers.neutron_mapping.api import Answer, Request

if TYPE_CHECKING:
    from gbp_lite.drivers.neutron_mapping.cloud import Cloud


@functools.cache
def application() -> Any:
    """Neutron's API without authentication, but with its checks, quotas and events."""
    return extensions.ExtensionMiddleware(
        app.v2_factory(None), extensions.PluginAwareExtensionManager.get_instance()
    )


class InProcessDriver(NeutronMappingDriver):
    """With an account it looks projects up as the commands do, so that both agree."""

    def _connect(self, conf: cfg.ConfigOpts) -> "Cloud | None":
        return super()._connect(conf) if self._has_account else None

    def _send(self, request: Request) -> Answer:
        call = webob.Request.blank(
            request.path, method=request.method, headers=dict(request.headers)
        )
        if request.body is not None:
            call.content_type, call.json = "application/json", request.body
        call.environ["neutron.context"] = context.get_admin_context()
        response = call.get_response(application())
        is_json = response.body and response.content_type == "application/json"
        return Answer(response.status_int, response.json if is_json else None)
