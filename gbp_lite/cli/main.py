"""Runs a command, and turns its errors into a line and an exit status."""

import gc
import importlib
import os
import signal
import sys
import traceback
import types
from collections.abc import Sequence

from gbp_lite import exceptions
from gbp_lite.cli import parser
from gbp_lite.model.text import printable

_EXTRAS = {"api": "rest", "ui": "web"}


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status. Bad usage, --help and --version raise SystemExit."""
    args = parser.build().parse_args(argv)
    args.argv = sys.argv[1:] if argv is None else argv
    args.config_file += args.late_config_file
    args.config_dir += args.late_config_dir
    args.debug |= args.late_debug
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        module = _load(args.module, is_whole_process=argv is None)
        status: int = getattr(module, args.function)(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (exceptions.GroupPolicyError, OSError) as error:
        if args.debug:
            traceback.print_exc()
        print(_explain(error, args.function), file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get(args.module)):
            raise
        print(
            f"gbp-lite: {error}; install the extra with pip install '.[{extra}]'",
            file=sys.stderr,
        )
        return 1
    except KeyboardInterrupt:
        print("gbp-lite: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    return status


def _load(name: str, *, is_whole_process: bool) -> types.ModuleType:
    """Importing makes no garbage, and looking for some takes a tenth of a second."""
    gc.disable()
    try:
        return importlib.import_module(f"gbp_lite.cli.{name}")
    finally:
        if is_whole_process:
            gc.freeze()
            # At the default of 700, a large delivery spends a third of its time there.
            gc.set_threshold(50_000)
        gc.enable()


def _explain(error: Exception, function: str) -> str:
    if hasattr(error, "mistakes"):
        is_write = function == "apply_command"
        return f"{error}\ngbp-lite: nothing was stored" if is_write else str(error)
    return f"gbp-lite: {printable(str(error))}"
