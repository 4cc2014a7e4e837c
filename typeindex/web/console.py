"""The SQL console."""

from typing import Final

from flask import Response, request

from typeindex.api.index import Index
from typeindex.db import user_sql
from typeindex.db.views import all_views
from typeindex.errors import QueryError, TypeIndexError
from typeindex.output.formats import FORMATS, as_text
from typeindex.query import cookbook
from typeindex.reports.gaps import gaps
from typeindex.reports.listings import Row
from typeindex.web.page import Page, Table

SECONDS: float = 10
MAX_ROWS: int = 10_000
_MAX_CHARACTERS: Final = 20_000_000
_DOWNLOADS: Final = {"csv": "text/csv; charset=utf-8", "json": "application/json"}
SCHEMA: Final = [view for view in all_views() if not view.is_history]


def _run(index: Index, sql: str, parameters: dict[str, str]) -> tuple[tuple[str, ...], list[Row], bool]:
    """Also whether the rows were cut off."""
    rows: list[Row] = []
    size = 0
    with index.sql(sql, parameters, untrusted_for=SECONDS) as found:
        for row in found:
            size += sum(len(as_text(value)) for value in row)
            if len(rows) == MAX_ROWS or size > _MAX_CHARACTERS:
                return found.columns, rows, True
            rows.append(row)
        return found.columns, rows, False


def console(index: Index) -> Page | Response:
    chosen = cookbook.recipe(request.args["named"]) if request.args.get("named") else None
    sql = request.args.get("q", chosen.sql if chosen else "")
    defaults = chosen.parameters if chosen else {}
    parameters = {name: request.args.get(f"p_{name}", defaults.get(name, "")) for name in user_sql.parameter_names(sql)}
    refusal = index.why_unsafe_for_untrusted_sql()
    facts = {"q": sql, "parameters": parameters, "is_off": bool(refusal), "is_cut_off": False}
    page = Page("SQL", facts=facts, notes=[chosen.question.replace("`", "")] if chosen else [], template="console.html")
    if refusal:
        page.error, page.status = f"The console is off: {refusal}", 403 if sql else 200
    elif sql.strip():
        try:
            columns, rows, facts["is_cut_off"] = _run(index, sql, parameters)
            if (kind := request.args.get("download", "")) in _DOWNLOADS:
                if facts["is_cut_off"]:  # A file cannot say that it is incomplete.
                    raise QueryError(f"the answer is over {len(rows):,} rows. Narrow it, or use `typeindex sql`.")
                headers = {"Content-Disposition": f"attachment; filename=typeindex.{kind}"}
                return Response("".join(FORMATS[kind](columns, rows)), content_type=_DOWNLOADS[kind], headers=headers)
        except TypeIndexError as error:
            page.error, page.status = str(error), 400
        else:
            page.tables = [Table("rows", "Rows", columns, rows, "The query gave no rows.", is_plain=True)]
            page.notes = [*page.notes, *gaps(index)]
            if facts["is_cut_off"]:
                page.notes = [*page.notes, f"Only the first {len(rows):,} rows are here. `typeindex sql` has no limit."]
    return page
