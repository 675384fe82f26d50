"""Reaches a cloud through openstacksdk: Neutron's endpoint, and Keystone's projects."""

import contextlib
import functools
import uuid
from collections.abc import Iterator
from typing import Any

import openstack.config
import openstack.connection
from keystoneauth1 import exceptions as keystone_errors
from keystoneauth1 import identity, loading
from openstack import exceptions as sdk_errors
from oslo_config import cfg

from gbp_lite import exceptions
from gbp_lite.drivers.neutron_mapping import options, outages
from gbp_lite.drivers.neutron_mapping.api import Answer, Request

_SECTION = options.SECTION
_ERRORS = (keystone_errors.ClientException, sdk_errors.SDKException)


class Cloud:
    """Nothing is sent before the first call. keystoneauth renews expired tokens."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        cloud = conf[_SECTION].cloud
        section = conf[_SECTION].auth_section or _SECTION
        self._account = f"cloud {cloud!r} of clouds.yaml" if cloud else f"[{section}]"
        try:
            region = _named(conf) if cloud else _described(conf)
            self._connection = openstack.connection.Connection(config=region)
        except keystone_errors.NoMatchingPlugin as error:
            raise exceptions.ConfigurationError(
                f"[{_SECTION}] auth_type: keystoneauth has none called {error.name!r}"
            ) from None
        except (*_ERRORS, OSError) as error:
            raise exceptions.ConfigurationError(f"[{_SECTION}]: {error}") from None

    def close(self) -> None:
        """Let go of connections."""
        self._connection.close()

    @functools.cached_property
    def _network(self) -> Any:
        return self._connection.network

    def send(self, request: Request) -> Answer:
        """The transport to Neutron. It repeats nothing, as a POST may have landed."""
        # Logging in first keeps Neutron from being blamed for Keystone's outage.
        with self._calling("Keystone"):
            self._connection.session.get_auth_headers()
        with self._calling("Neutron"):
            response = self._network.request(
                request.path,
                request.method,
                json=request.body,
                headers=dict(request.headers),
                connect_retries=0,
            )
        try:
            return Answer(response.status_code, response.json())
        except ValueError:
            return Answer(response.status_code, None)

    def project_id(self, name_or_id: str) -> str | None:
        """Keystone's id, or None if it has no such project.

        A name counts in the domain of the account's own project. Without Keystone,
        any text is an id.
        """
        session = self._connection.session
        if not isinstance(session.auth, identity.BaseIdentityPlugin):
            return name_or_id
        with self._calling("Keystone"):
            keystone: Any = self._connection.identity
            if _is_id(name_or_id):
                with contextlib.suppress(sdk_errors.NotFoundException):
                    return str(keystone.get_project(name_or_id).id)
            domain_id = session.auth.get_access(session).project_domain_id
            found = keystone.projects(name=name_or_id, domain_id=domain_id)
            return next((str(project.id) for project in found), None)

    @contextlib.contextmanager
    def _calling(self, service: str) -> Iterator[None]:
        try:
            yield
        except (*_ERRORS, OSError) as error:
            reason = outages.explain(error, service, self._account)
            raise exceptions.RetryLater(reason) from None


def _is_id(text: str) -> bool:
    try:
        return text in (uuid.UUID(text).hex, str(uuid.UUID(text)))
    except ValueError:
        return False


def _named(conf: cfg.ConfigOpts) -> openstack.config.cloud_region.CloudRegion:
    for option in options.keystoneauth_options():
        if conf[_SECTION][option.dest] != option.default:
            raise exceptions.ConfigurationError(
                f"[{_SECTION}] {option.dest} has no effect beside cloud; set it in "
                "clouds.yaml"
            )
    clouds, name = openstack.config.OpenStackConfig(), conf[_SECTION].cloud
    if name not in clouds.get_cloud_names():
        raise exceptions.ConfigurationError(
            f"[{_SECTION}] cloud: {name!r} was not found; {_found(clouds)}"
        )
    region = clouds.get_one(name)
    region.config["api_timeout"] = (
        region.config.get("api_timeout") or options.TIMEOUT_SECONDS
    )
    return region


def _found(clouds: openstack.config.OpenStackConfig) -> str:
    if not clouds.config_filename:
        return (
            "there is no clouds.yaml in the current directory, ~/.config/openstack or "
            "/etc/openstack"
        )
    # openstacksdk makes these two up, from its defaults and from OS_ variables.
    names = set(clouds.get_cloud_names()) - {"defaults", clouds.envvar_key}
    listed = ", ".join(sorted(map(repr, names)))
    return f"{clouds.config_filename} has {listed or 'no clouds'}"


def _described(conf: cfg.ConfigOpts) -> openstack.config.cloud_region.CloudRegion:
    given = conf[_SECTION]
    override = given.endpoint_override
    if override and not override.startswith(("http://", "https://")):
        raise exceptions.ConfigurationError(
            f"[{_SECTION}] endpoint_override must start with http:// or https://"
        )
    session = loading.session.Session().load_from_options(
        auth=loading.load_auth_from_conf_options(conf, _SECTION),
        insecure=given.insecure,
        cacert=given.cafile,
        cert=given.certfile,
        key=given.keyfile,
        timeout=given.timeout,
    )
    return openstack.config.cloud_region.from_session(
        session,
        region_name=given.region_name,
        interface=given.valid_interfaces,
        network_endpoint_override=override,
    )
