"""Says in one short line why a call to Keystone or Neutron has failed."""

import urllib.parse
from collections.abc import Iterator
from http import HTTPStatus

from keystoneauth1 import exceptions as keystone_errors
from openstack import exceptions as sdk_errors

from gbp_lite.drivers.neutron_mapping.api import NEEDS_ADMIN


def explain(error: Exception, service: str, account: str) -> str:
    """:param account: where the login is configured."""
    status = _status(error)
    if status == HTTPStatus.UNAUTHORIZED:
        return (
            "Keystone refused the login (401); check the credentials and the project "
            f"in {account}"
        )
    if status == HTTPStatus.FORBIDDEN:
        return f"{service} answered 403; {NEEDS_ADMIN}"
    causes = list(_causes(error))
    url = next(filter(None, map(_url, causes)), None)
    if status is None and url:
        root = causes[-1]
        reason = getattr(root, "strerror", None) or root
        return f"cannot reach {service} at {_origin(url)}: {reason}"
    return f"cannot use {service}: {error}"


def _status(error: Exception) -> int | None:
    if isinstance(error, keystone_errors.HttpError):
        return error.http_status
    if isinstance(error, sdk_errors.HttpException):
        return error.status_code
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Each of four libraries wraps the socket's error in one of its own."""
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _url(error: BaseException) -> str | None:
    """An error of requests has the request that failed."""
    return getattr(getattr(error, "request", None), "url", None)


def _origin(url: str) -> str:
    """Without the query, which is long, and without any password."""
    parts = urllib.parse.urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
