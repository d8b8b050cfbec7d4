"""Commands that work on the service's database and store directly, with the settings of `serve`."""

import os
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Exit, Option, Typer

from enginesmith.cli.options import AsJson
from enginesmith.cli.servers import read_settings
from enginesmith.cli.terminal import print_json, show, table, tell

if TYPE_CHECKING:
    from enginesmith_service.context import Context

commands = Typer()


@commands.command()
def migrate(
    worker_token: Annotated[
        list[str] | None,
        Option(metavar="VARIABLE=T[,T]", help="Store that variable's value as a token for these targets."),
    ] = None,
) -> None:
    """Update the service's database, and store its first tokens."""
    from enginesmith_service import schema, server
    from enginesmith_service.tokens.service import ensure_worker_token

    grants = dict(map(_grant, worker_token or ()))
    with _service() as ctx:
        schema.migrate(ctx.db)
        server.show_first_token(ctx)
        for variable, targets in grants.items():
            if not ensure_worker_token(ctx, variable, os.environ.get(variable, "").strip(), targets):
                tell(f"The token in {variable} was revoked, and stays so. Give the variable a new value.")
    show("The database is up to date.")


@commands.command()
def verify(
    read: Annotated[bool, Option("--read", help="Also read every file and check its digest.")] = False,
    mark_lost: Annotated[
        bool, Option("--mark-lost", help="Give up the damaged files, so that they can be made again.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check that the store has every file that the database names."""
    from enginesmith.cli.failures import PLATFORM
    from enginesmith_service import backup

    with _service() as ctx:
        count, damaged = backup.verify(ctx, read=read, mark_lost=mark_lost)
    if as_json:
        print_json({"files": count, "damaged": damaged})
    else:
        rows = [(file.fault, file.project, file.digest) for file in damaged]
        show(*table(("FAULT", "PROJECT", "SHA-256"), rows) if rows else ())
        show(f"{count - len(damaged)} of {count} files are whole.")
    if damaged and not mark_lost:
        tell("Copy them from a backup, or give them up with --mark-lost.")
        raise Exit(PLATFORM)


def _grant(text: str) -> tuple[str, list[str]]:
    variable, _, names = text.partition("=")
    if not (variable.isidentifier() and all(targets := names.split(","))):
        raise BadParameter("write it as WORKER_TOKEN=tensorrt-rtx", param_hint="--worker-token")
    return variable, targets


def _service() -> "AbstractContextManager[Context]":
    from enginesmith_service.context import connected
    from enginesmith_service.settings import ServiceSettings

    return connected(read_settings(ServiceSettings))
