"""The views of snapshots themselves. They show history too."""

from typeindex.db import tables as t
from typeindex.db.views.common import Col, View, selecting

_SNAPSHOTS = t.snapshot.join(t.project, t.project.c.id == t.snapshot.c.project_id)
_PROJECT = Col("project", t.project.c.name, "The project's name.")


def snapshots() -> View:
    c = t.snapshot.c
    columns = [
        Col("snapshot_id", c.id, "Grows with each ingest. `@ID` names the snapshot on the command line."),
        _PROJECT,
        Col("label", c.label, "Unique per project and Python version; NULL if none was given."),
        Col("python_version", c.python_version, "What mypy checked for, such as `3.12`; NULL for loose files."),
        Col("taken_at", c.taken_at, "The time given with `--at`, or else of the ingest. UTC."),
        Col("is_current", c.is_current, "It is the one that the other views show for its project."),
        Col("is_complete", c.is_complete, "It has no `error` in `problems`."),
        Col("module_count", c.module_count, "How many modules it holds."),
        Col(
            "rules",
            c.rules,
            "The versions of typeindex's rules that made its rows; NULL if the first release made them. "
            "Ingesting the same input under newer rules refreshes the snapshot.",
        ),
        Col("git_commit", c.git_commit, "The commit that `scan` read, or that the work tree was at; else NULL."),
        Col("is_library", c.is_library, "`scan --install` or `scan --package` made it."),
        Col(
            "has_dependencies",
            c.has_dependencies,
            "Its project's files were at hand, so `dependencies` tells what it declares. False before release 0.3.",
        ),
        Col(
            "committed_at",
            c.committed_at,
            "The time of `git_commit`, in UTC. NULL without one, and before release 0.3.",
        ),
        Col(
            "has_edits",
            c.has_edits,
            "The scanned folder's Python, project or lock files differed from `git_commit`. "
            "False without a `committed_at`, where it is unknown.",
        ),
        Col(
            "last_seen_at",
            c.last_seen_at,
            "When a scan or an ingest last gave this snapshot, even as unchanged. UTC. NULL before release 0.3.",
        ),
    ]
    return View("snapshots", "a snapshot, current or not", columns, selecting(columns, _SNAPSHOTS))


def problems() -> View:
    c = t.problem.c
    columns = [
        _PROJECT,
        Col("snapshot_id", c.snapshot_id, "The snapshot, current or not."),
        Col("path", c.path, "The file or folder at fault. A row of a SQLite store is `STORE:ROW`."),
        Col("module", c.module, "The module concerned; NULL if it is not one, or is unknown."),
        Col("severity", c.severity, "`error`: something was lost. `warning`: a doubt, or a deliberate omission."),
        Col("code", c.code, "The kind of problem, such as `unreadable` or `stale`."),
        Col("reason", c.reason, "The cause, in words."),
    ]
    source = _SNAPSHOTS.join(t.problem, c.snapshot_id == t.snapshot.c.id)
    return View("problems", "something that a snapshot lacks, or a doubt about it", columns, selecting(columns, source))
