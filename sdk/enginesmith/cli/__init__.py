"""The `enginesmith` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import gc
import signal
import sys
from typing import Annotated

import typer

from enginesmith.cli import (
    admin,
    build,
    builds,
    catalog,
    engines,
    project,
    quotas,
    rebuilds,
    servers,
    targets,
    tokens,
    tools,
    webhooks,
)

app = typer.Typer(
    epilog="Exit codes: 0 built, 1 the build failed, 2 the input was refused, 3 the platform is at fault.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for module in (build, project, builds, tools, servers, admin):
    app.add_typer(module.commands)
app.add_typer(catalog.commands, name="models")
app.add_typer(engines.commands, name="engines")
app.add_typer(quotas.commands, name="projects")
app.add_typer(rebuilds.commands, name="rebuilds")
app.add_typer(targets.commands, name="targets")
app.add_typer(tokens.commands, name="tokens")
app.add_typer(webhooks.commands, name="webhooks")
app.add_typer(targets.worker_commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"enginesmith {version('enginesmith')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Builds checked TensorRT engines on the hardware that will run them."""


def main() -> None:
    # A reused build is mostly imports: collect garbage less often, and keep httpx from loading its own CLI.
    gc.set_threshold(20_000)
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A cancelled CI job cleans up as Ctrl-C does.
    # A closed terminal takes a local service with it, so its build is cancelled too, unless under nohup.
    if "--local" in sys.argv and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        code = app(standalone_mode=False)
    except Exception as error:
        from enginesmith.cli.failures import report

        code = report(error, as_json="--json" in sys.argv)
    if code == 128 + signal.SIGINT and "--json" in sys.argv:
        from enginesmith.cli.failures import report_interrupt

        report_interrupt()
    gc.freeze()  # The collections at exit would only walk through those imports.
    sys.exit(code or 0)
