"""list, show, set and delete."""

import argparse

from gbp_lite import exceptions
from gbp_lite.cli import display, output, session
from gbp_lite.core import names
from gbp_lite.core.request import Actor
from gbp_lite.core.responses import Responses
from gbp_lite.core.service import Service
from gbp_lite.db.store import Store
from gbp_lite.model import kinds
from gbp_lite.model.schema import Kind


def list_command(args: argparse.Namespace) -> int:
    kind = session.kind_named(args.kind)
    with session.opened(args) as service, service.snapshot() as store:
        project_id = session.project(args, store)
        rows = Responses(service).list(
            Actor.caller(session.request()), kind.name, {"project_id": [project_id]}
        )
        if args.format == "json":
            output.print_json(rows)
            return 0
        if kind is kinds.POLICY_TARGET:
            display.add_addresses(store, rows)
        columns = display.columns(kind, rows)
        output.table(
            [display.heading(name) for name in columns],
            [
                [display.cell(store, kind, row, name) for name in columns]
                for row in rows
            ],
        )
    return 0


def _find(args: argparse.Namespace, store: Store) -> tuple[Kind, str, str]:
    kind, project_id = session.kind_named(args.kind), session.project(args, store)
    return kind, names.find(store, kind, project_id, args.name)["id"], project_id


def _show(args: argparse.Namespace, service: Service, kind: Kind, id: str) -> None:
    with service.snapshot() as store:
        resource = Responses(service).get(
            Actor.caller(session.request()), kind.name, id
        )
        if args.format == "json":
            output.print_json(resource)
            return
        if kind is kinds.POLICY_TARGET:
            display.add_addresses(store, [resource])
        del resource["tenant_id"]
        rows = [
            (
                name if name == "project_id" else name.removesuffix("_id"),
                display.cell(store, kind, resource, name),
            )
            for name in resource
        ]
        output.table(["attribute", "value"], rows)


def show_command(args: argparse.Namespace) -> int:
    with session.opened(args) as service:
        kind, id, _ = service.read(lambda store: _find(args, store))
        _show(args, service, kind, id)
    return 0


def _to_change(args: argparse.Namespace, store: Store) -> tuple[Kind, str, Actor]:
    kind, id, project_id = _find(args, store)
    row = store.row(kind, id)
    if row["project_id"] != project_id:
        raise exceptions.PolicyNotAuthorized(
            f"{kind.describe(row)} is shared by project {row['project_id']!r}; to "
            "change it, give that --project"
        )
    return kind, id, Actor.caller(session.request(project_id))


def set_command(args: argparse.Namespace) -> int:
    from gbp_lite.policyfile import assignments

    with session.opened(args) as service:
        with service.writing() as work:
            kind, id, actor = _to_change(args, work.store)
            values = assignments.read(
                work.store, kind, str(actor.project_id), args.assignments
            )
            work.update(actor, kind.name, id, values)
        status = session.deliver(service)
        _show(args, service, kind, id)
    return status


def delete_command(args: argparse.Namespace) -> int:
    with session.opened(args) as service:
        with service.writing() as work:
            kind, id, actor = _to_change(args, work.store)
            deleted = kind.describe(work.store.row(kind, id))
            work.delete(actor, kind.name, id)
        others = len(work.log.ids) - 1
        output.paragraph(
            f"Deleted {deleted}"
            + (
                f", with {others} more changes that follow from it."
                if others > 1
                else "."
            )
        )
        return session.deliver(service)
