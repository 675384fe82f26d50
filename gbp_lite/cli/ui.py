"""ui."""

import argparse
import contextlib
import threading
import webbrowser

from gbp_lite.cli import session
from gbp_lite.plugin import InternalPlugin
from gbp_lite.web import app, door, server, sources

_DEFAULT_PROJECT = "default"


def ui_command(args: argparse.Namespace) -> int:
    """Serves the console on loopback until SIGTERM or Ctrl-C."""
    conf = session.configure(args)
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(server.Server(args.port))
        source: sources.Source
        project_id = _DEFAULT_PROJECT
        if args.files:
            source = followed = sources.Followed(conf, args.files, args.project)
            stack.callback(followed.close)
        else:
            plugin = InternalPlugin(conf, create=False)
            stack.callback(plugin.close)
            source = sources.Stored(plugin)
            if args.project:
                project_id = plugin.project(args.project)
        way_in = door.LocalDoor(project_id, listener.server_port)
        listener.set_app(app.application(source, way_in))
        stop = session.stop_signal()
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        stack.callback(listener.shutdown)
        url = f"http://{server.HOST}:{listener.server_port}/?token={way_in.token}"
        print(url, flush=True)
        session.warn("the console is at that address until you press Ctrl-C")
        if not args.no_browser:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        stop.wait()
    return 0
