"""Turns our errors into Neutron's, with the same name, status and words."""

import contextlib
import functools
from collections.abc import Iterator

import webob.exc
from neutron_lib import exceptions as neutron_errors

from gbp_lite import exceptions

_BASES: dict[int, type[Exception]] = {
    400: neutron_errors.BadRequest,
    403: neutron_errors.NotAuthorized,
    404: neutron_errors.NotFound,
    409: neutron_errors.Conflict,
    412: webob.exc.HTTPPreconditionFailed,
    503: neutron_errors.ServiceUnavailable,
}


@functools.cache
def _twin(name: str, status: int) -> type[Exception]:
    """Neutron takes the ``type`` on the wire from the class's name."""
    base = _BASES.get(status, neutron_errors.NeutronException)
    return type(name, (base,), {"message": "%(detail)s"})


@contextlib.contextmanager
def translated() -> Iterator[None]:
    """Any other error is a 500 without details."""
    try:
        yield
    except exceptions.GroupPolicyError as error:
        arguments = {"detail": str(error)}
        raise _twin(error.type, error.status)(**arguments) from error
