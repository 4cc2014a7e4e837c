"""What the tools have in common: their paging, their scope, and how their arguments are read."""

import dataclasses
import difflib
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Annotated, Any, ClassVar, Final, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from typeindex.api.index import Index
from typeindex.errors import InputError
from typeindex.mcp.replies import Findings
from typeindex.model.facts import ORIGINS
from typeindex.query.records import Answer, Scope, as_names

MOST_ROWS: Final = 500

Name = Annotated[str, Field(min_length=1, max_length=1_000)]
Names = Annotated[list[str], Field(max_length=100), BeforeValidator(as_names)]


def one_of(choices: Sequence[str]) -> dict[str, Any]:
    """Lists a list's choices in its schema. `Index` checks them."""
    return {"items": {"type": "string", "enum": list(choices)}}


def columns_of(record: type[Any]) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(record))


class Tool(BaseModel):
    """One call of a tool. A subclass's docstring is the description that a model reads; its fields are arguments."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    tool_name: ClassVar[str]
    columns: ClassVar[Mapping[str, Sequence[str]]]
    """The columns of each form that its answer can have."""
    fewer_rows: ClassVar[str]
    shorter_values: ClassVar[str] = "A smaller `limit` leaves each value more room."
    wording: ClassVar[Mapping[str, str]] = {}
    """Its own words for phrases in the messages of `Index`."""

    limit: int = Field(30, ge=1, le=MOST_ROWS, description="The most rows to give.")
    offset: int = Field(0, ge=0, le=1_000_000, description="How many rows to skip, to read on after a cut.")

    @classmethod
    def argument_names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def called_with(cls, arguments: Mapping[str, object]) -> Self:
        """Validates a call's arguments. A null is dropped, since models often send it for one that they leave out."""
        try:
            return cls.model_validate({name: value for name, value in arguments.items() if value is not None})
        except ValidationError as error:
            faults = (cls._fault(str(each["loc"][0]), each["type"], each["msg"]) for each in error.errors())
            names = ", ".join(cls.argument_names())
            raise InputError(f"{' '.join(dict.fromkeys(faults))} The arguments of {cls.tool_name}: {names}.") from None

    @classmethod
    def _fault(cls, name: str, kind: str, message: str) -> str:
        if kind == "extra_forbidden":
            close = difflib.get_close_matches(name, cls.argument_names(), 1)
            return f"There is no argument `{name}`." + (f" Did you mean `{close[0]}`?" if close else "")
        return f"`{name}` is required." if kind == "missing" else f"`{name}`: {message}."

    @property
    def enough(self) -> int:
        """The number of rows at which a question may stop."""
        return self.offset + self.limit

    def ask(self, index: Index) -> Findings:
        raise NotImplementedError

    def findings(self, form: str, answer: Answer[Any], *notes: str) -> Findings:
        columns = self.columns[form]
        # The last note of a cut answer is about the cut, which the reply words itself.
        own_notes = answer.notes[:-1] if answer.is_cut else answer.notes
        gaps = (gap.message for gap in answer.gaps)  # They come early, since a reply has room for only so many notes.
        rows = list(map(attrgetter(*columns), answer))
        return Findings(columns, rows, [*notes, *gaps, *own_notes], not answer.is_cut)


class ScopedTool(Tool):
    """A tool whose question can be narrowed to some of the index."""

    fewer_rows = "Or narrow it with `projects`, `modules`, `origins`, `public` or `tests`."

    projects: Names = Field(
        [], description="Only these projects, or snapshots written PROJECT@LABEL or @ID. By default, every project."
    )
    modules: Names = Field([], description="Only results in modules that fit these globs, such as 'torch.nn.*'.")
    origins: Names = Field(
        [],
        description="Only results in a project's own code (first_party), its dependencies or the standard library.",
        json_schema_extra=one_of(ORIGINS),
    )
    public: bool = Field(False, description="Only results that have a public name.")
    tests: bool = Field(True, description="False leaves out results in test modules.")

    @property
    def scope(self) -> Scope:
        return Scope(self.projects, modules=self.modules, origins=self.origins, public=self.public, tests=self.tests)

    @property
    def narrowing(self) -> dict[str, Any]:
        """The arguments that every question of `Index` takes."""
        return {"scope": self.scope, "limit": self.enough}
