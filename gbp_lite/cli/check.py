"""check."""

import argparse
import contextlib

from gbp_lite.cli import changes, output, session
from gbp_lite.model.text import counted
from gbp_lite.plugin import InternalPlugin, Mistakes, Report, remark


def check_command(args: argparse.Namespace) -> int:
    """Exits 1 on an error, and with ``--strict`` on what leaves the file in doubt."""
    report = _check(args)
    if args.format == "json":
        _print_json(report)
    else:
        _print_lines(report)
    if args.strict and report.doubts:
        session.warn(
            f"--strict fails on {counted(len(report.doubts), 'warning')} of something "
            f"that matches nothing or is skipped, first at {report.doubts[0].place}"
        )
        return 1
    return 1 if report.errors else 0


def _check(args: argparse.Namespace) -> Report:
    conf = session.configure(args)
    try:
        document = InternalPlugin.read(conf, args.files, args.project)
    except Mistakes as error:
        return Report(error.mistakes)
    with contextlib.closing(InternalPlugin(conf, scratch=True)) as plugin:
        return plugin.check(session.request(document.project), document)


def _print_json(report: Report) -> None:
    warnings = [remark(warning, "warning") for warning in report.warnings]
    # A release has listed them there.
    warnings += [remark(note, "note") for note in report.notes]
    output.print_json(
        {
            "errors": [remark(error, "error") for error in report.errors],
            "warnings": warnings,
            "expectations": {"met": report.passed, "skipped": report.skipped},
        }
    )


def _print_lines(report: Report) -> None:
    """What matters most comes last, next to the tally."""
    for level, found in (
        ("note", report.notes),
        ("warning", report.warnings),
        ("error", report.errors),
    ):
        for mistake in found:
            print(changes.remark_line(mistake, level))
    skipped = f", {report.skipped} skipped" if report.skipped else ""
    print(
        f"{counted(len(report.errors), 'error')}, "
        f"{counted(len(report.warnings), 'warning')}; "
        f"{counted(report.passed, 'expectation')} met{skipped}."
    )
