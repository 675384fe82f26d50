"""status."""

import argparse

from gbp_lite.cli import output, session
from gbp_lite.cli.output import Json

_MOST_ERRORS = 5


def status_command(args: argparse.Namespace) -> int:
    """Exits 0 only if every backend has caught up."""
    with session.opened(args) as plugin:
        status = plugin.status()
    if args.format == "json":
        output.print_json(status)
    else:
        _print(status)
        for warning in status.get("warnings", ()):
            output.paragraph(f"Warning: {warning}.")
    return 0 if status["caught_up"] else 1


def _print(status: Json) -> None:
    revision, backends = status["revision"], status["backends"]
    if not backends:
        output.paragraph(
            f"Revision {revision} is stored. No backend enforces it, as none is "
            "configured and there is no agent."
        )
        return
    output.table(
        ["backend", "alive", "revision", "backlog", "last full check (UTC)"],
        [_row(backend, revision) for backend in backends],
    )
    print()
    for backend in backends:
        for error in backend["errors"][:_MOST_ERRORS]:
            output.paragraph(f"{backend['name']}: {error}")
    if behind := [backend["name"] for backend in backends if not backend["caught_up"]]:
        output.paragraph(
            f"Not known to enforce revision {revision}: {', '.join(behind)}. "
            "`gbp-lite audit --repair` tries again, and checks anew."
        )
    else:
        output.paragraph(f"Every backend enforces revision {revision}.")


def _row(backend: Json, revision: int) -> list[object]:
    checked = backend["last_check"] or "never"
    return [
        backend["name"],
        "yes" if backend["alive"] else "no",
        f"{backend['revision']} of {revision}",
        f"{backend['backlog']:,}",
        checked.removesuffix("+00:00").replace("T", " "),
    ]
