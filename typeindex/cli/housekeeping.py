"""The commands that list and maintain what the index holds."""

from collections.abc import Sequence

import click

from typeindex.api.index import Index
from typeindex.cli.options import format_option, with_index
from typeindex.cli.output import Exit, print_records, say
from typeindex.db.backend import Breach
from typeindex.formats import printable
from typeindex.query.records import Project, Snapshot


@click.command()
@format_option
@with_index
def projects(index: Index, format_name: str | None) -> None:
    """List the projects, each with its current snapshot."""
    print_records(Project, index.projects(), format_name)


@click.command()
@click.option("--project", "names", multiple=True, metavar="NAME", help="Only this project. Repeatable.")
@format_option
@with_index
def snapshots(index: Index, names: Sequence[str], format_name: str | None) -> None:
    """List every snapshot."""
    print_records(Snapshot, index.snapshots(*names), format_name)


@click.group()
def db() -> None:
    """Look after the database."""


@db.command()
@with_index
def upgrade(index: Index) -> None:
    """Create the schema, or bring it up to date."""
    before, after = index.upgrade()
    outcome = "created the schema" if before is None else "up to date" if before == after else f"upgraded from {before}"
    click.echo(printable(f"{index.name}: {outcome} (revision {after})."))


@db.command()
@format_option
@with_index
def verify(index: Index, format_name: str | None) -> Exit:
    """Check the index's own invariants. Exits 1 on a breach."""
    breaches = index.verify()
    if breaches or format_name:
        print_records(Breach, breaches, format_name)
    say(f"{index.name}: {'the index is damaged; ingest into a new database' if breaches else 'all invariants hold'}.")
    return Exit.FOUND if breaches else Exit.DONE


COMMANDS = [projects, snapshots, db]
