"""list, show, set and delete."""

import argparse

from gbp_lite.cli import display, kind_names, output, session
from gbp_lite.model import kinds, wording
from gbp_lite.model.extensions import is_extension
from gbp_lite.model.schema import Kind
from gbp_lite.plugin import InternalPlugin


def list_command(args: argparse.Namespace) -> int:
    """Lists the project's own resources of one kind."""
    kind = kind_names.find(args.kind)
    with session.in_project(args) as (plugin, context), plugin.snapshot():
        filters = {"project_id": [context.project_id]}
        if args.tags is not None:
            filters["tags"] = [args.tags]
        rows = plugin.list(context, kind.name, filters)
        if args.format == "json":
            output.print_json(rows)
            return 0
        shown = display.Display(plugin, context)
        if kind is kinds.POLICY_TARGET:
            shown.add_addresses(rows)
        columns = display.columns(kind, plugin.extensions.of(kind), rows)
        cells = [[shown.cell(kind, row, name) for name in columns] for row in rows]
    output.table([wording.heading(name) for name in columns], cells)
    return 0


def _show(
    args: argparse.Namespace, plugin: InternalPlugin, kind: Kind, id: str
) -> None:
    context = session.request()
    with plugin.snapshot():
        resource = plugin.get(context, kind.name, id)
        if args.format == "json":
            output.print_json(resource)
            return
        shown = display.Display(plugin, context)
        if kind is kinds.POLICY_TARGET:
            shown.add_addresses([resource])
        del resource["tenant_id"]
        rows = [
            (_label(name), shown.cell(kind, resource, name))
            for name in resource
            if name not in kind.unsupported
        ]
    output.table(["attribute", "value"], rows)


def _label(attribute: str) -> str:
    """A reference is shown by name, and so without ``_id``."""
    if attribute == "project_id" or is_extension(attribute):
        return attribute
    return attribute.removesuffix("_id")


def show_command(args: argparse.Namespace) -> int:
    """Shows every attribute of one resource."""
    kind = kind_names.find(args.kind)
    with session.in_project(args) as (plugin, context):
        _show(args, plugin, kind, plugin.find(str(context.project_id), kind, args.name))
    return 0


def set_command(args: argparse.Namespace) -> int:
    """Changes one resource, waits for the backends, and shows it."""
    kind = kind_names.find(args.kind)
    with session.in_project(args) as (plugin, context):
        id = plugin.update_named(context, kind, args.name, args.assignments)
        given = [assignment.partition("=")[0] for assignment in args.assignments]
        # Only the agent knows whether the host has such a port to give.
        wait = "published_ports" in given and plugin.agent_service.is_alive()
        status = session.await_backends(plugin, context, wait=wait)
        _show(args, plugin, kind, id)
        _warn(plugin.warnings_about(context, kind, id, given))
    return status


def delete_command(args: argparse.Namespace) -> int:
    """Deletes one resource, and waits for the backends."""
    kind = kind_names.find(args.kind)
    with session.in_project(args) as (plugin, context):
        deleted, others = plugin.delete_named(context, kind, args.name)
        more = f", with {others} more changes that follow from it" if others > 1 else ""
        output.paragraph(f"Deleted {kind.describe(deleted)}{more}.")
        _warn(plugin.warnings_about(context, kind, deleted["id"]))
        return session.await_backends(plugin, context)


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        session.warn(f"warning: {warning}")
