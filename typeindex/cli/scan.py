"""`scan`."""

from pathlib import Path
from typing import Any

import click

from typeindex.api.index import Index
from typeindex.cli.ingest import print_report, progress_bar, with_snapshot_options
from typeindex.cli.options import format_option, with_index
from typeindex.cli.output import Exit


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path, readable=False))
@click.option("--package", metavar="NAME", help="Scan this installed package, named as in an import.")
@click.option("--install", metavar="REQUIREMENT", help="Fetch its wheels into a temporary folder, and scan it.")
@click.option(
    "--env",
    metavar="DIR",
    type=click.Path(path_type=Path, readable=False),
    help="The environment with the package or the dependencies. It is never run.  [default: typeindex's own]",
)
@click.option("--trust-config", is_flag=True, help="Use the project's mypy configuration, and run its plugins.")
@click.option("--python", metavar="X.Y", help="The Python version to check for.  [default: the environment's]")
@with_snapshot_options
@format_option
@with_index
def scan(index: Index, no_current: bool, format_name: str | None, **options: Any) -> Exit:
    """Run mypy on a source folder, an installed package or a requirement, and add the result.

    None of the scanned code runs, and nothing is written beside it. Needs the `scan` extra.
    """
    with progress_bar() as progress:
        report = index.scan(current=not no_current, progress=progress, **options)
    return print_report(report, format_name)
