"""Starts the service."""

import sys

import uvicorn

from enginesmith_service.app import create_app
from enginesmith_service.context import Context, connected
from enginesmith_service.schema import migrate
from enginesmith_service.settings import ServiceSettings
from enginesmith_service.tokens.service import ensure_admin


def serve(settings: ServiceSettings, host: str, port: int) -> None:
    with connected(settings) as ctx:
        migrate(ctx.db)
        show_first_token(ctx)
        create_server(ctx, host, port).run()


def show_first_token(ctx: Context) -> None:
    if secret := ensure_admin(ctx):
        print(
            f"The first admin token, shown this once:\n  export ENGINESMITH_TOKEN={secret}", file=sys.stderr
        )


def create_server(ctx: Context, host: str, port: int) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(ctx),
        host=host,
        port=port,
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)
