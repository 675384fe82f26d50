"""``gbp_lite.rest.wsgi:application``, for any WSGI server.

It reads the files that ``GBP_LITE_CONFIG_FILES`` names, with colons between
them, or else those that ``gbp-lite`` would find.
"""

import functools
import os
import threading
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from oslo_log import log

from gbp_lite.core import config
from gbp_lite.rest.app import Application

_STARTING = threading.Lock()


@functools.cache
def _application() -> Application:
    named = [
        path for path in os.environ.get("GBP_LITE_CONFIG_FILES", "").split(":") if path
    ]
    conf = config.load(config.find_files(named, []), log.register_options)
    log.setup(conf, "gbp-lite")
    return Application(conf)


def application(
    environ: WSGIEnvironment, start_response: StartResponse
) -> Iterable[bytes]:
    """Answers a request. The first one loads the options and opens the database."""
    # Built on the first request, which is after the server has forked.
    with _STARTING:
        built = _application()
    return built(environ, start_response)
