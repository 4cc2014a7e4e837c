"""The tools that compare snapshots."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from pydantic import Field

from typeindex.api.index import Index
from typeindex.change.records import ChangeImpact, JudgedProject, ProjectImpact
from typeindex.change.totals import impact_by_change, impact_by_project
from typeindex.errors import InputError, UnknownNameError
from typeindex.mcp.arguments import Name, Names, Tool, columns_of, one_of
from typeindex.mcp.replies import Findings
from typeindex.model.facts import ORIGINS
from typeindex.model.text import counted
from typeindex.query.records import Answer, Scope
from typeindex.reports.totals import changes_by_severity, judged_summary, places_by_verdict, tally


class ComparingTool(Tool):
    """A tool that compares some of the modules of two snapshots."""

    packages: Names = Field([], description="Compare these top-level packages, not the snapshots' own modules.")
    modules: Names = Field([], description="Compare only the modules that fit these globs, such as 'click.types*'.")


class DiffTool(ComparingTool):
    """List the changes to the public API between two snapshots, such as two versions of a library, worst first.

    `severity` is breaking, unknown (it could not be judged) or compatible, and `rule` is the kind of change. Only
    names, signatures and types are compared, not behaviour. The `projects` tool, with `history`, lists the snapshots.
    """

    tool_name = "diff"
    columns: ClassVar = {"changes": ("severity", "rule", "path", "old", "new")}
    fewer_rows = "Or narrow it with `modules` or `packages`."

    old: Name = Field(description="A snapshot: PROJECT@LABEL ('click@8.1.8'), @ID, or PROJECT for its current one.")
    new: Name = Field(description="The later snapshot.")

    def ask(self, index: Index) -> Findings:
        changes = index.diff(self.old, self.new, packages=self.packages, modules=self.modules)
        return self.findings("changes", changes, f"Changes: {tally(changes_by_severity(changes))}.")


class ImpactTool(ComparingTool):
    """List the lines of the indexed projects that an upgrade of a library breaks, each with the reason.

    The new version must already be a snapshot: nothing is installed or scanned. Each project is judged from the version
    that it has. The verdict `breaks` means that the line fails at run time or in a type checker, and `may_break` that
    it reaches a change but the index cannot tell. `fails` says which, and `hint` where a name has moved. Changes of
    behaviour are not seen. Where a value flows on, only mypy can judge, and its findings count if the user has run
    `typeindex impact --to`. In a large index, start with `by`.
    """

    tool_name = "impact"
    columns: ClassVar = {
        "place": ("verdict", "projects", "location", "dependent", "path", "rule", "reason", "fails", "hint"),
        "project": columns_of(ProjectImpact),
        "change": columns_of(ChangeImpact),
        "judged": columns_of(JudgedProject),
    }
    fewer_rows = "Or count the places with `by`, or narrow it with `projects`, `modules` or `tests`."
    wording: ClassVar = {
        "`to=` judges": "a call without `old` judges",
        "`--judged`": "`by` with `judged`",
        "`recheck=False`": "`typeindex impact --no-recheck`",
    }

    to: Name = Field(description="The library's new snapshot: PROJECT@LABEL ('click@8.2.0'), @ID or PROJECT.")
    together_with: Names = Field([], description="Further new snapshots, of other libraries or of `python@3.13`.")
    deprecations: bool = Field(False, description="Also list the uses of what is newly deprecated.")
    old: Name | None = Field(
        None,
        description="Best left out. The library's old snapshot: projects past it are then not judged, but it stands "
        "in where a project was indexed without the library.",
    )
    by: Literal["place", "project", "change", "judged"] = Field(
        "place",
        description="A row for each place; the places counted for each project or for each change; or how much of "
        "each project was judged.",
    )
    projects: Names = Field([], description="Only places in these projects or snapshots.")
    origins: Names = Field(
        [],
        description="Only places in code of these origins. By default first_party.",
        json_schema_extra=one_of(ORIGINS),
    )
    tests: bool = Field(True, description="False leaves out places in test modules.")

    def ask(self, index: Index) -> Findings:
        if self.old and self.together_with:
            raise InputError("`old` goes with one upgrade, and not with `together_with`.")
        # Models write a version as pip does.
        names = [name.replace("==", "@") for name in (self.to, *self.together_with)]
        to = [_snapshot_id(index, name) for name in names]
        old, new = (self.old, names[0]) if self.old else (None, None)
        places = index.impact(
            old,
            new,
            to=None if self.old else to,
            packages=self.packages,
            modules=self.modules,
            scope=Scope(self.projects, origins=self.origins, tests=self.tests),
            deprecations=self.deprecations,
            recheck="kept",
        )
        projects = impact_by_project(places)
        summary = f"Places: {tally(places_by_verdict(projects))}, in {counted(len(projects), 'project')}."
        rows: dict[str, Sequence[object]] = {
            "place": places,
            "project": projects,
            "change": impact_by_change(places),
            "judged": places.judged,
        }
        notes = [*places.notes, *([] if self.by == "judged" else judged_summary(places.judged, 5))]
        return self.findings(self.by, Answer[object](rows[self.by], notes, gaps=places.gaps), summary)


def _snapshot_id(index: Index, name: str) -> str:
    """Names a snapshot as `@ID`, which `Index.impact` never takes for a requirement to install, even if it is gone."""
    try:
        return f"@{index.snapshot(name).snapshot_id}"
    except UnknownNameError as error:
        raise InputError(
            f"{error} `to` takes a snapshot, such as click@8.2.0; the `projects` tool, with `history`, lists them. "
            "This server cannot add one, but the user can: typeindex scan --install NAME==VERSION --no-current"
        ) from None
