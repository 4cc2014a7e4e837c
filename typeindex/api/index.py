"""Opening an index, and the methods that fill it and look after it.

A method imports what only it needs, so that a command starts quickly. For the same reason, annotations name the records
of other layers through the package, as `"typeindex.Removal"`, which imports them on first use.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self

import typeindex
from typeindex.api.changes import Changes
from typeindex.api.questions import EVERYTHING, Questions
from typeindex.db import tables, user_sql
from typeindex.db.backend import Breach, Rows
from typeindex.db.database import Database
from typeindex.errors import AmbiguousNameError, InputError, UnknownNameError
from typeindex.query.records import Answer, Exported, Project, Scope, Snapshot, as_names
from typeindex.query.scope import inventory

if TYPE_CHECKING:
    from typeindex.api.internal import Internal

StrPath = str | os.PathLike[str]


def open(target: StrPath | None = None) -> "Index":
    """The index in a SQLite file or at a `postgresql://` URL. By default `$TYPEINDEX_DB`, else `typeindex.db`."""
    return Index(target if target is not None else os.environ.get("TYPEINDEX_DB") or "typeindex.db")


def _aware(moment: datetime | None) -> datetime | None:
    """Takes a time without a zone as UTC, as the command line does."""
    return moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment


def _path(given: StrPath | None) -> Path | None:
    return None if given is None else Path(given)


def _paths(given: StrPath | Iterable[StrPath]) -> tuple[Path, ...]:
    return tuple(map(Path, [given] if isinstance(given, str | os.PathLike) else given))


class Index(Questions, Changes):
    """Connects when it is first used. Each call sees one consistent state of the database."""

    def __init__(self, target: StrPath) -> None:
        self._database = Database(target)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Index {self.name}>"

    @property
    def name(self) -> str:
        """The file's path, or the URL without its password."""
        return self._database.name

    @property
    def internal(self) -> "Internal":
        """What only typeindex's own pages, tools and commands need. It is unstable: any release may change it."""
        from typeindex.api.internal import Internal

        return Internal(self)

    def close(self) -> None:
        """Close its connections. Leaving a `with` block does that too."""
        self._database.close()

    def ingest(
        self,
        paths: StrPath | Iterable[StrPath] = (),
        *,
        manifest: StrPath | None = None,
        project: str | None = None,
        label: str | None = None,
        at: datetime | None = None,
        python: str | None = None,
        current: bool = True,
        replace: bool = False,
        first_party: Sequence[str] = (),
        source: bool = False,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> "typeindex.IngestReport":
        """Add caches, folders of them, archives, loose data files, or what a manifest lists.

        Creates the database if need be. `scheduler` is the address of a Dask cluster to do the work.
        With `source`, first-party files that still match the cache give lines, defaults and docstrings.
        Raises only if nothing could be ingested; the report says what was lost of the rest.
        """
        from typeindex.ingest import run
        from typeindex.ingest.records import Options

        options = Options(project, label, _aware(at), python, current, replace, tuple(as_names(first_party)), source)
        return run.ingest(
            self._database,
            _paths(paths),
            _path(manifest),
            options,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )

    def scan(
        self,
        path: StrPath | None = None,
        *,
        package: str | None = None,
        install: str | Sequence[str] | None = None,
        each: StrPath | None = None,
        manifest: StrPath | None = None,
        roots: Sequence[StrPath] = (),
        exclude: Sequence[str] = (),
        revs: Sequence[str] = (),
        tags: int | None = None,
        sparse: bool = False,
        env: StrPath | None = None,
        deps: bool = False,
        requirements: Sequence[StrPath] = (),
        constraint: Sequence[StrPath] = (),
        as_of: datetime | None = None,
        prefer_checkouts: bool = False,
        any_index: bool = False,
        added_stubs: bool = True,
        trust_config: bool = False,
        cache: bool = True,
        project: str | None = None,
        label: str | None = None,
        at: datetime | None = None,
        python: str | None = None,
        current: bool = True,
        replace: bool = False,
        first_party: Sequence[str] = (),
        jobs: int | None = None,
        scheduler: str | None = None,
        timeout: float | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> "typeindex.IngestReport":
        """Run mypy and add the result: on a source folder, an installed `package`, requirements to `install`,
        `each` project in a folder, or what a `manifest` lists.

        `revs`, or the latest `tags`, are scanned as history in the place of the work tree. Dependencies come from the
        environment `env`, or with `deps` from the wheels that the project pins. None of the scanned code runs, unless
        `trust_config` lets mypy load the project's configuration and plugins. `timeout` is in seconds, for each
        project. Creates the database if need be, and raises only if nothing could be scanned.

        `requirements` are files that declare more, and `constraint` files give the versions that are deployed.
        With `deps`, unpinned requirements get what was newest `as_of` a time. `prefer_checkouts` lets the projects of
        a batch serve as each other's dependencies. `any_index` seeks in your indexes what a repository ties to another.
        Fetched libraries that have no types get their well-known stubs, unless `added_stubs` is false.
        With `sparse`, a commit is scanned without the files that the work tree's sparse checkout leaves out.
        """
        if sys.platform == "win32":
            raise InputError("a scan runs on Linux and macOS only. On Windows, run typeindex in WSL.")
        from typeindex.ingest import run
        from typeindex.ingest.inputs.scans import History, Subjects, plan_scan
        from typeindex.ingest.records import Options
        from typeindex.scan.records import ScanRequest

        installs = [install] if isinstance(install, str) else install or ()
        subjects = Subjects(_path(path), package, installs, _path(each), _path(manifest))
        template = ScanRequest(
            sparse=sparse,
            roots=_paths(roots),
            exclude=tuple(as_names(exclude)),
            env=_path(env),
            deps=deps,
            python=python,
            trust_config=trust_config,
            use_cache=cache,
            timeout=timeout,
            requirements=_paths(requirements),
            constraints=_paths(constraint),
            as_of=_aware(as_of),
            any_index=any_index,
            added_stubs=added_stubs,
            prefer_checkouts=prefer_checkouts,
        )
        options = Options(project, label, _aware(at), python, current, replace, tuple(as_names(first_party)))
        plan = plan_scan(subjects, History(as_names(revs), tags), template, options)
        return run.run_plan(self._database, plan, jobs, scheduler, progress)

    def remove(self, *names: str, dry_run: bool = False) -> "typeindex.Removal":
        """Remove whole projects, or snapshots written `PROJECT@LABEL` or `@ID`, and free what only they held."""
        from typeindex.maintenance import removal

        return removal.remove(self._database, names, dry_run)

    def prune(
        self,
        *,
        keep: int | None = None,
        before: datetime | None = None,
        projects: Sequence[str] = (),
        dry_run: bool = False,
    ) -> "typeindex.Removal":
        """Remove the snapshots beyond each project's newest `keep` and taken `before` a time, and free unused rows.

        Current and labelled snapshots are always spared.
        """
        from typeindex.maintenance import removal

        return removal.prune(self._database, keep, _aware(before), as_names(projects), dry_run)

    def merge(
        self,
        sources: StrPath | Iterable[StrPath],
        *,
        rename: Mapping[str, str] | None = None,
        replace: bool = False,
        jobs: int | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> "list[typeindex.Merged]":
        """Add the snapshots of other indexes, which are SQLite files or `postgresql://` URLs and are only read.

        Creates the database if need be. Nothing is written if a source is damaged, or if a project's name or a label
        means something else here. `rename` gives the projects of one source other names, and `replace` moves labels.
        `jobs` is the number of processes, by default up to two.
        """
        from typeindex.ingest.merge.run import Merge
        from typeindex.maintenance.verify import verify

        names = [sources] if isinstance(sources, str | os.PathLike) else sources
        with ExitStack() as stack:
            opened = [stack.enter_context(closing(Database(name))) for name in dict.fromkeys(names)]
            merge = Merge(self._database, verify, rename or {}, moves_labels=replace, jobs=jobs, progress=progress)
            return merge.run(opened)

    def upgrade(self) -> tuple[str | None, str]:
        """Create the schema, or bring it up to date. Gives its revision before and after."""
        return self._database.upgrade(), tables.REVISION

    def verify(self) -> list[Breach]:
        """Check the index's own invariants. The list is empty if they all hold."""
        from typeindex.maintenance.verify import verify

        with self._database.reading() as connection:
            return verify(connection)

    @contextmanager
    def sql(
        self, query: str, parameters: Mapping[str, object] | None = None, *, untrusted_for: float | None = None
    ) -> Iterator[Rows]:
        """Run one read-only statement, with `:name` parameters. Rows are fetched as they are iterated.

        For other people's SQL, give `untrusted_for`: the query is stopped after that many seconds, and is refused
        if the connection could reach the server's files.
        """
        with self._database.user_query(query, parameters or {}, untrusted_for) as rows:
            yield rows

    def export(
        self,
        folder: StrPath,
        *,
        views: Sequence[str] = (),
        history: bool = False,
        scope: Scope = EVERYTHING,
        progress: Callable[[int, int], None] | None = None,
    ) -> Answer[Exported]:
        """Write `views`, or all, to `folder` as Parquet files. With `history`, their twins too.

        The files appear once all are written. It needs the `parquet` extra.
        """
        from typeindex.api.export import export

        return export(self._database, Path(folder), as_names(views), history, scope, progress)

    def sql_hints(
        self, query: str, parameters: Mapping[str, object] | None, first_rows: Sequence[Sequence[object]]
    ) -> list[str]:
        """Why a query that `sql` ran may not ask what was meant, given the first two rows of its answer, or more.

        An answer of nothing gets the views' spelling of each name that the query spells otherwise. Any answer gets a
        hint for a join that repeats rows, for facts that the query reads and some modules lack, and on SQLite for a
        word in double quotes that was taken as text. Values for `:function` and `:parameter` must go together.
        """
        from typeindex.query.hints import sql_hints

        given = parameters or {}
        return sql_hints(self._database, query, given, first_rows) + self._on_parameter(query, given)

    def _on_parameter(self, query: str, parameters: Mapping[str, object]) -> list[str]:
        """No call passes a misspelt parameter, which looks like an answer."""
        if not {"function", "parameter"} <= parameters.keys() & user_sql.parameter_names(query):
            return []
        parameter = str(parameters["parameter"])
        try:
            told = self.calls(str(parameters["function"]), without=[parameter], limit=1).notes
        except (InputError, UnknownNameError, AmbiguousNameError) as error:
            told = (str(error),)
        return [sentence for sentence in told if repr(parameter) in sentence]

    def why_unsafe_for_untrusted_sql(self) -> str | None:
        """The reason that `sql` would refuse other people's queries on this connection, if there is one."""
        with self._database.reading() as connection:
            return self._database.backend.file_access(connection)

    def cookbook(self) -> "list[typeindex.Recipe]":
        """The ready-made queries, for `sql`."""
        from typeindex.query import cookbook

        return cookbook.recipes()

    def datasette(self) -> dict[str, object]:
        """Datasette's metadata for this index: descriptions of the views, and the cookbook as canned queries."""
        from typeindex.output import datasette

        if not self._database.is_local:
            raise InputError("Datasette reads only SQLite. Name a file with `target=`.")
        return datasette.metadata(Path(self.name).stem)

    def superset(self) -> bytes:
        """A ZIP file that Apache Superset imports: data sets, and a dashboard of the fleet. It has no password."""
        from typeindex.output.superset import bundle

        if self._database.is_local:
            raise InputError(
                "Superset does not read SQLite. Copy the index to PostgreSQL with `typeindex db merge`, "
                "and name that with `target=`."
            )
        return bundle(self.name)

    def projects(self) -> list[Project]:
        """Every project, with its current snapshot."""
        with self._database.reading() as connection:
            return inventory.projects(connection)

    def snapshot(self, name: str) -> Snapshot:
        """The snapshot that `PROJECT`, `PROJECT@LABEL` or `@ID` names."""
        with self._database.reading() as connection:
            return inventory.find_snapshot(connection, name)

    def snapshots(self, *projects: str) -> list[Snapshot]:
        """The snapshots of these projects, or of all."""
        with self._database.reading() as connection:
            return inventory.snapshots(connection, projects)
