"""The commands that list and maintain what the index holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

import typeindex
from typeindex.cli.options import format_option, parsed_with, with_index
from typeindex.cli.output import Exit, print_records, print_sentence, progress_bar, say
from typeindex.cli.paging import turn_off_pager
from typeindex.model.text import counted
from typeindex.model.times import parse_age
from typeindex.query.records import Project, Snapshot

if TYPE_CHECKING:
    from typeindex.api.index import Index
    from typeindex.maintenance.records import Removal


@click.command()
@format_option
@with_index
def projects(index: Index, format_name: str | None) -> None:
    """List the projects, each with its current snapshot.

    \b
    Example:
      typeindex projects
    """
    print_records(Project, index.projects(), format_name)


@click.command()
@click.option("--project", "names", multiple=True, metavar="NAME", help="Only this project. Repeatable.")
@format_option
@with_index
def snapshots(index: Index, names: Sequence[str], format_name: str | None) -> None:
    """List every snapshot.

    \b
    Example:
      typeindex snapshots --project shop
    """
    print_records(Snapshot, index.snapshots(*names), format_name)


_dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@_dry_run_option
@format_option
@with_index
def remove(index: Index, names: Sequence[str], dry_run: bool, format_name: str | None) -> None:
    """Remove projects or snapshots.

    A NAME is a whole PROJECT, with all its snapshots, or one snapshot: PROJECT@LABEL or @ID.

    \b
    Examples:
      typeindex remove shop --dry-run
      typeindex remove shop@v1.3 @17
    """
    _print_removal(index.remove(*names, dry_run=dry_run), dry_run, format_name)


@click.command()
@click.option("--keep", type=click.IntRange(min=0), metavar="N", help="Keep each project's newest N snapshots.")
@click.option(
    "--older-than",
    "before",
    metavar="AGE",
    callback=parsed_with(parse_age),
    help="Remove only those older than this: 12h, 30d, 8w or a date.",
)
@click.option("--project", "projects", multiple=True, metavar="NAME", help="Only this project. Repeatable.")
@_dry_run_option
@format_option
@with_index
def prune(index: Index, dry_run: bool, format_name: str | None, **rules: Any) -> None:
    """Remove old snapshots, and free what nothing holds.

    Current and labelled snapshots are always spared. Without --keep or --older-than, no snapshot is removed.

    \b
    Example:
      typeindex prune --keep 10 --older-than 90d --dry-run
    """
    _print_removal(index.prune(dry_run=dry_run, **rules), dry_run, format_name)


def _print_removal(removal: Removal, dry_run: bool, format_name: str | None) -> None:
    if not dry_run:
        turn_off_pager()  # A command that changes the index ends without waiting for a reader.
    if removal.snapshots or format_name:
        print_records(Snapshot, removal.snapshots, format_name)
    counts = (
        counted(len(removal.snapshots), "snapshot"),
        counted(removal.modules_freed, "module"),
        counted(removal.types_freed, "type"),
    )
    say(("Would remove {}, and free {} and {}." if dry_run else "Removed {}, and freed {} and {}.").format(*counts))
    for heir in removal.now_current:
        say(f"The current snapshot of {heir.project} {'would be' if dry_run else 'is now'} @{heir.snapshot_id}.")


@click.group()
def db() -> None:
    """Look after the database.

    \b
    Example:
      typeindex db verify
    """


@db.command()
@with_index
def upgrade(index: Index) -> None:
    """Create the schema, or bring it up to date.

    \b
    Example:
      typeindex db upgrade --db postgresql://localhost/types
    """
    before, after = index.upgrade()
    outcome = "created the schema" if before is None else "up to date" if before == after else f"upgraded from {before}"
    print_sentence(f"{index.name}: {outcome} (revision {after}).")


@db.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "--rename", multiple=True, metavar="OLD=NEW", help="Give a project of the one source another name. Repeatable."
)
@click.option(
    "--replace", is_flag=True, help="Move a label that exists here with other content to the source's snapshot."
)
@click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="How many processes.  [default: up to 2]")
@format_option
@with_index
def merge(
    index: Index,
    sources: Sequence[str],
    rename: Sequence[str],
    replace: bool,
    jobs: int | None,
    format_name: str | None,
) -> None:
    """Add the snapshots of other indexes to this one.

    A SOURCE is a SQLite file or a postgresql:// URL, and is only read. Nothing is written if one is damaged, or if
    a project's name or a label means something else here. A rerun adds only what is still missing.

    \b
    Examples:
      typeindex db merge shard1.db shard2.db
      typeindex db merge typeindex.db --db postgresql://localhost/types
    """
    if wrong := [pair for pair in rename if "=" not in pair]:
        raise click.BadParameter(f"write {wrong[0]!r} as OLD=NEW.", param_hint="--rename")
    with progress_bar("Merging") as progress:
        merged = index.merge(
            sources, rename=dict(pair.split("=", 1) for pair in rename), replace=replace, jobs=jobs, progress=progress
        )
    turn_off_pager()
    if format_name:
        print_records(typeindex.Merged, merged, format_name)
    counts = Counter(each.status for each in merged)
    refreshed = f", refreshed {counts['refreshed']:,}" if counts["refreshed"] else ""
    added = counted(counts["added"], "snapshot")
    say(f"{index.name}: added {added}{refreshed}, and had {counts['unchanged']:,} already.")


@db.command()
@format_option
@with_index
def verify(index: Index, format_name: str | None) -> Exit:
    """Check the index's own invariants. Exits 1 on a breach.

    \b
    Example:
      typeindex db verify
    """
    breaches = index.verify()
    if breaches or format_name:
        print_records(typeindex.Breach, breaches, format_name)
    say(f"{index.name}: {'the index is damaged; ingest into a new database' if breaches else 'all invariants hold'}.")
    return Exit.FOUND if breaches else Exit.DONE
