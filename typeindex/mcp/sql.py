"""The tool that runs SQL."""

from typing import ClassVar

from pydantic import Field

from typeindex.api.index import Index
from typeindex.api.untrusted import MOST_ROWS, bounded_query
from typeindex.db.views import all_views
from typeindex.errors import InputError, QueryError
from typeindex.mcp.arguments import Tool
from typeindex.mcp.replies import Findings
from typeindex.query import cookbook


class SqlTool(Tool):
    """Run one read-only SQL query over the index's views, for what the other tools do not answer.

    The views are modules, symbols, functions, arguments, classes, members, imports, dependencies (package versions),
    distributions (each module's `library`), diagnostics (type errors), occurrences, calls, call_arguments, decorators,
    coverage, snapshots and more. The resource typeindex://schema describes them all, and
    `SELECT * FROM functions LIMIT 2` shows one view's columns.

    Views show current snapshots; VIEW_history shows all. Nearly all have project, snapshot_id, module and origin.
    The projects' own code has origin = 'first_party'. Join with USING (project, snapshot_id, symbol_id), or with
    signature_id, class_id or occurrence_id. Types are written with full names: 'builtins.list[builtins.str]'.
    A slow query is stopped. The resource typeindex://cookbook has ready-made queries, which `named` runs.
    """

    tool_name = "sql"
    columns: ClassVar = {}
    fewer_rows = "That needs an ORDER BY. Or narrow it with WHERE, or count with GROUP BY."
    shorter_values = "Select fewer rows or columns, or read on with substr()."

    offset: int = Field(0, ge=0, le=MOST_ROWS, description=Tool.model_fields["offset"].description)
    query: str = Field("", max_length=20_000, description="One SELECT or WITH statement. It may have :name parameters.")
    parameters: dict[str, str | int | float | bool | None] = Field({}, description="A value for each :name.")
    named: str = Field(
        "",
        description="A ready-made query, in the place of `query`.",
        json_schema_extra={"examples": [recipe.name for recipe in cookbook.recipes()]},
    )

    def ask(self, index: Index) -> Findings:
        if bool(self.query) == bool(self.named):
            raise InputError("give either `query` or `named`.")
        if refusal := index.why_unsafe_for_untrusted_sql():
            raise QueryError(f"the sql tool is off, and only the user can turn it on: {refusal}")
        sql, parameters, notes = self.query, self.parameters, []
        if self.named:
            recipe = cookbook.recipe(self.named)
            sql, parameters = recipe.sql, {**recipe.parameters, **parameters}
            notes = [recipe.question, *([f"Its `parameters` were {parameters}."] if parameters else [])]
        names = index.internal.parameter_names(sql)
        if unknown := sorted(parameters.keys() - names):
            raise InputError(f"the query has no parameter {unknown[0]!r}. It has: {', '.join(names) or 'none'}.")
        try:
            found = bounded_query(index, sql, parameters, self.enough)
        except QueryError as error:
            raise QueryError(f"{error}{_schema_hint(index, sql, str(error))}") from None
        if found.is_cut and len(found.rows) <= self.offset:
            raise QueryError("the rows are too large to read. Select fewer or shorter columns.")
        notes += [*found.notes, *index.internal.gap_notes()]
        return Findings(found.columns, found.rows, notes, not found.is_cut)


def _schema_hint(index: Index, sql: str, message: str) -> str:
    """Lists the views or columns that exist, for an error about one. Not every assistant can read a resource."""
    views = {view.name: view for view in all_views()}
    if "column" in message:
        named = [views[word] for word in dict.fromkeys(index.internal.sql_tokens(sql.lower())) if word in views]
        return "".join(f"\n{view.name} has: {', '.join(column.name for column in view.columns)}." for view in named)
    if "table" in message or "relation" in message:
        return f"\nThe views are: {', '.join(name for name, view in views.items() if not view.is_history)}."
    return ""
