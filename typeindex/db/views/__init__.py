"""The stable SQL interface. Each view and column is described once, here; the reference and comments follow.

A view only ever gains columns, at the end. Any change to one needs a new revision, or old databases keep the old.
"""

from typeindex.db.views import classes, code, definitions, graph, modules, snapshots
from typeindex.db.views.common import View, with_history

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
    modules.distributions,
    code.uses,
    code.occurrences,
    code.calls,
    code.call_arguments,
    code.decorators,
    graph.overrides,
    graph.entry_points,
    graph.call_edges,
    modules.coverage,
)


def all_views() -> list[View]:
    return [
        *(view for define in _PER_MODULE for view in with_history(define)),
        *snapshots.dependencies(),
        snapshots.snapshots(),
        snapshots.problems(),
    ]
