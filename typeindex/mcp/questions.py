"""The tools that ask about projects, names and types."""

from collections import Counter
from fnmatch import fnmatchcase
from typing import Any, ClassVar, Literal

from pydantic import Field

from typeindex.api.index import Index
from typeindex.errors import InputError
from typeindex.mcp.arguments import Name, Names, ScopedTool, Tool, columns_of, one_of
from typeindex.mcp.replies import Findings
from typeindex.model.choices import KINDS, Match
from typeindex.model.entry_points import EntryKind
from typeindex.query import records
from typeindex.query.records import Answer, Snapshot, is_place


def _fits(name: str, pattern: str) -> bool:
    """Whether the name fits a glob, or else contains the pattern, ignoring case."""
    return fnmatchcase(name.lower(), pattern.lower() if set(pattern) & set("*?[") else f"*{pattern.lower()}*")


_POSSIBLE = "Add the unresolved places of that name, and those of what it overrides, with is_certain false."


class ProjectsTool(Tool):
    """List the projects that are indexed, and their snapshots. Start here to learn what can be asked about.

    A snapshot is a project as it was at `taken_at`. Other tools take the `snapshot` column as its name, and by default
    cover the current snapshot of every project. A library was indexed from a release, and its label is its version.
    `snapshots` counts all that the project has. Dependencies of a project are indexed with it, but are not listed.
    """

    tool_name = "projects"
    columns: ClassVar = {
        "snapshots": (
            "project",
            "snapshot",
            "snapshot_id",
            "is_current",
            "is_library",
            "snapshots",
            "taken_at",
            "git_commit",
            "python_version",
            "module_count",
            "is_complete",
        )
    }
    fewer_rows = "Or narrow it with `pattern`."

    pattern: str = Field("", max_length=1_000, description="Only projects whose name has this text or fits this glob.")
    history: bool = Field(False, description="List every snapshot, newest first, not only one for each project.")

    def ask(self, index: Index) -> Findings:
        snapshots = [each for each in index.snapshots() if _fits(each.project, self.pattern)]
        counts = Counter(each.project for each in snapshots)
        snapshots.sort(key=lambda each: (each.taken_at, each.snapshot_id), reverse=True)
        if not self.history:
            # The last one stays: the current snapshot, or else the newest.
            ranked = sorted(snapshots, key=lambda each: (each.is_current, each.taken_at, each.snapshot_id))
            snapshots = list({each.project: each for each in ranked}.values())
        snapshots.sort(key=lambda each: (each.is_library, each.project))
        return Findings(self.columns["snapshots"], [self._row(each, counts[each.project]) for each in snapshots])

    def _row(self, snapshot: Snapshot, count: int) -> list[object]:
        name = f"{snapshot.project}@{snapshot.label}" if snapshot.label else f"@{snapshot.snapshot_id}"
        own = {"snapshot": name, "snapshots": count}
        return [own[column] if column in own else getattr(snapshot, column) for column in self.columns["snapshots"]]


class SearchTool(ScopedTool):
    """Find Python definitions by name, or functions by their types, in the projects and all that they import.

    `by` says what `query` is:
    - name: part of a name, or a glob, ignoring case: 'linear', 'torch.nn.*Loss'.
    - signature: 'Tensor, int -> Tensor' finds what can be called with a Tensor and an int, in any order, and returns a
      Tensor. `self` counts, `_` is any type, either side may be empty, and type variables work: 'list[T] -> T'.
    - returns: a result type, such as 'Tensor', 'list[str]' or 'httpx.Response | None'.
    - accepts: a type that some parameter takes.
    - decorator: a decorator's name, such as 'pytest.fixture' or 'fastapi.APIRouter.get', to find what it is put on.

    The best matches come first. Import a result by its `public_name`; `fullname` is where it is defined.
    """

    tool_name = "search"
    columns: ClassVar = {
        "name": columns_of(records.Symbol),
        "signature": columns_of(records.Hit),
        "returns": columns_of(records.Hit),
        "accepts": columns_of(records.ParameterHit),
        "decorator": columns_of(records.Decorated),
    }

    query: Name = Field(description="A name, a signature or a type, as `by` says.")
    by: Literal["name", "signature", "returns", "accepts", "decorator"] = "name"
    match: Match | None = Field(
        None,
        description="For returns (default exact) and accepts (default union). Each step includes those before: the "
        "type itself, a union with it, its subclasses as results or its bases as parameters, a type that has it.",
    )
    kinds: Names = Field([], description="For name and decorator: only these kinds.", json_schema_extra=one_of(KINDS))

    def ask(self, index: Index) -> Findings:
        if self.match and self.by not in ("returns", "accepts"):
            raise InputError("`match` applies only when `by` is returns or accepts.")
        if self.kinds and self.by not in ("name", "decorator"):
            raise InputError("`kinds` applies only when `by` is name or decorator.")
        if self.by == "name" and "->" in self.query:
            raise InputError("`query` looks like a signature. Set `by` to signature.")
        if self.by == "name" and len(words := self.query.split()) > 1:
            raise InputError(f"no name has a space. Try the glob '*{'*'.join(words)}*', or set `by` for a type.")
        answer: Answer[Any]
        if self.by == "name":
            answer = index.find(self.query, kinds=self.kinds, **self.narrowing)
        elif self.by == "decorator":
            answer = index.decorated(self.query, kinds=self.kinds, **self.narrowing)
        elif self.by == "signature":
            answer = index.search(self.query, **self.narrowing)
        else:
            question = index.returns if self.by == "returns" else index.accepts
            match: dict[str, Any] = {"match": self.match} if self.match else {}
            answer = question(self.query, **self.narrowing, **match)
        return self.findings(self.by, answer)


class ShowTool(ScopedTool):
    """Show a class, function, variable or module as a typed stub, or say what a line of code refers to.

    With a name, there is a row for each form that the definition has across the projects, such as two versions of a
    library. A stub has only what is defined there: `hierarchy` lists inherited members, and a `search` for 'MODULE.*'
    what a module re-exports. It has a docstring's first line; the `sql` tool has it whole, in symbols.docstring.

    With PATH:LINE or PATH:LINE:COL, there is a row for each name there, with its type and its definition.
    """

    tool_name = "show"
    columns: ClassVar = {"name": columns_of(records.Definition), "place": columns_of(records.Named)}
    shorter_values = (
        "Show one member, as NAME.member. The `hierarchy` tool lists all of a class's members, and the `search` tool "
        "those of a module, by 'MODULE.*'. One name in `projects` gives fewer rows, and so longer ones."
    )

    name: Name = Field(
        description="Any dotted path to it ('torch.nn.Linear.forward'), a bare name, or a place ('app/main.py:12')."
    )

    def ask(self, index: Index) -> Findings:
        if is_place(self.name):
            return self.findings("place", index.named_at(self.name, **self.narrowing))
        return self.findings("name", index.show(self.name, **self.narrowing))


class ReferencesTool(ScopedTool):
    """List the code that refers to a definition or a module, as the type checker resolved it, under any alias.

    Each row is a function, class or module that imports, re-exports, inherits from, mentions (in a type) or uses it.
    With `lines`, each row is instead one occurrence at path:line:col, in the projects' own code: use that before a
    rename or a removal. An access through a value of unknown type (Any) cannot be resolved, and is not listed.
    """

    tool_name = "references"
    columns: ClassVar = {"definitions": columns_of(records.Reference), "lines": columns_of(records.ReferenceLine)}

    name: Name = Field(description="Any dotted path to it, such as 'httpx.Client.get', or a bare name.")
    lines: bool = Field(False, description="List every occurrence, with its role: call, read, write, import and so on.")
    possible: bool = Field(False, description=f"With `lines`. {_POSSIBLE}")

    def ask(self, index: Index) -> Findings:
        if self.lines:
            return self.findings("lines", index.occurrences(self.name, possible=self.possible, **self.narrowing))
        return self.findings("definitions", index.refs(self.name, **self.narrowing))


class CallsTool(ScopedTool):
    """List the calls of a function, method or class in the projects' own code, with their arguments.

    It can keep only the calls that pass a parameter, or omit it, whether by position or by keyword. An argument that
    is no constant shows as <its type>. `is_certain` is false where a call only may meet the conditions, as when
    **kwargs may hold the parameter. `user_fullname` is the caller. `resolution` is `inferred` where the target comes
    from the values that the project's code passes, and not from a declared type.
    """

    tool_name = "calls"
    columns: ClassVar = {"calls": columns_of(records.Call)}
    fewer_rows = "Or narrow it with `with`, `without`, `projects`, `modules` or `tests`."

    name: Name = Field(description="Any dotted path to what is called, such as 'requests.get'.")
    with_: Names = Field(
        [], alias="with", description="Only calls that pass each of these, as PARAM or PARAM=VALUE: ['shell=True']."
    )
    without: Names = Field([], description="Only calls that pass none of these parameters: ['timeout'].")
    possible: bool = Field(False, description=_POSSIBLE)

    def ask(self, index: Index) -> Findings:
        return self.findings(
            "calls",
            index.calls(self.name, with_=self.with_, without=self.without, possible=self.possible, **self.narrowing),
        )


class ReachTool(ScopedTool):
    """List the entry points from which running can get to a function, class or module, each with a shortest path.

    Use it to learn which tests to run after a change, or which routes a vulnerable function of a library affects. It
    follows calls, overrides, callbacks, dependency injection, fixtures and imports, and goes on through the libraries
    that are indexed. `is_certain` is false where a step is only possible. Before you call anything unreachable, read
    the notes: they say what was not looked into.
    """

    tool_name = "reach"
    columns: ClassVar = {"entry_points": tuple(name for name in columns_of(records.Reach) if name != "path")}
    fewer_rows = "Or narrow it with `from`, `projects`, `modules` or `tests`."
    wording: ClassVar = {"`scan_libraries=True`": "`typeindex reach --scan-libraries`"}

    name: Name = Field(description="Any dotted path to it, such as 'jose.jwt.decode'.")
    from_: Names = Field(
        [], alias="from", description=f"Only from these kinds ({', '.join(EntryKind)}), functions, classes or modules."
    )

    def ask(self, index: Index) -> Findings:
        return self.findings("entry_points", index.reach(self.name, from_=self.from_, **self.narrowing))


class HierarchyTool(ScopedTool):
    """List a class's members, ancestors or subclasses, or the overrides of a method. `relation` says which.

    - members: its methods and attributes with their types, inherited ones too, and the class that defines each.
      Names with a leading underscore come last.
    - mro: the class and its ancestors, in method resolution order.
    - subclasses: its descendants at any depth.
    - overrides: what replaces a member in subclasses. Write `name` as Class.member.
    """

    tool_name = "hierarchy"
    columns: ClassVar = {
        "members": columns_of(records.Member),
        "mro": columns_of(records.Ancestor),
        "subclasses": columns_of(records.Subclass),
        "overrides": columns_of(records.Symbol),
    }
    fewer_rows = "Or narrow it with `projects`, `modules`, `origins` or `public`, or members with `pattern`."

    name: Name = Field(description="Any dotted path to the class, or for overrides to its member.")
    relation: Literal["members", "mro", "subclasses", "overrides"]
    pattern: str = Field("", max_length=1_000, description="For members: only names with this text, or this glob.")
    structural: bool = Field(
        False, description="For the subclasses of a Protocol: also the classes that satisfy it without inheriting it."
    )

    def ask(self, index: Index) -> Findings:
        if self.structural and self.relation != "subclasses":
            raise InputError("`structural` applies only when `relation` is subclasses.")
        if self.pattern and self.relation != "members":
            raise InputError("`pattern` applies only when `relation` is members.")
        if self.relation == "members":
            return self.findings("members", self._members(index))
        if self.relation == "subclasses":
            return self.findings(
                "subclasses", index.subclasses(self.name, structural=self.structural, **self.narrowing)
            )
        return self.findings(self.relation, getattr(index, self.relation)(self.name, **self.narrowing))

    def _members(self, index: Index) -> Answer[records.Member]:
        """Lists public members first. In the order of names, a first page would have little but those of `object`."""
        members = index.members(self.name, scope=self.scope)
        wanted = [member for member in members if _fits(member.name, self.pattern)]
        wanted.sort(key=lambda member: (member.name.startswith("_"), member.defined_in == "builtins.object"))
        return Answer(wanted, members.notes)
