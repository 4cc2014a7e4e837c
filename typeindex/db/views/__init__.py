"""The stable SQL interface. Each view and column is described once, here; the reference and comments follow.

A view only ever gains columns, at the end. Any change to one needs a new revision, or old databases keep the old.
"""

from typeindex.db.views import classes, code, constructs, definitions, graph, metrics, modules, snapshots
from typeindex.db.views.common import Col, Links, View, with_history

WHO_SHARES_COLUMNS = (
    "Every view but `dependencies`, `metrics`, `snapshots` and `problems` has these columns. The first five come first."
)

_PER_MODULE = (
    modules.modules,
    definitions.symbols,
    definitions.functions,
    definitions.arguments,
    definitions.type_parameters,
    classes.classes,
    classes.bases,
    classes.mros,
    classes.members,
    classes.fields,
    modules.cross_refs,
    modules.public_paths,
    modules.imports,
    definitions.type_mentions,
    modules.diagnostics,
    modules.suppressions,
    modules.distributions,
    code.uses,
    code.occurrences,
    code.calls,
    code.call_arguments,
    code.decorators,
    constructs.constructs,
    graph.overrides,
    graph.entry_points,
    graph.call_edges,
    modules.coverage,
)


def all_views() -> list[View]:
    return [
        *(view for define in _PER_MODULE for view in with_history(define)),
        *snapshots.dependencies(),
        *metrics.metrics(),
        snapshots.snapshots(),
        snapshots.problems(),
    ]


def shared_columns() -> list[Col]:
    links = Links(is_history=False)
    return [*links.columns, *links.flags]


def own_columns(view: View) -> list[Col]:
    """The columns that a reference lists under a view: all of them, unless it has the shared ones."""
    shared = {column.name for column in shared_columns()}
    own = [column for column in view.columns if column.name not in shared]
    return own if len(own) + len(shared) == len(view.columns) else view.columns
