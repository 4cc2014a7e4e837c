"""Whether a call passes a parameter, and with which value: the conditions of `--with` and `--without`.

Each test of a call is followed by its twin for `--show-sql`, in which `a` is a row of the view `call_arguments`.
"""

import ast
import difflib
import warnings
from collections.abc import Sequence
from enum import IntEnum

from typeindex.errors import InputError, UnknownNameError
from typeindex.model.code import CallArgument
from typeindex.model.secrets import is_hidden, may_be_same
from typeindex.model.signatures import VAR_KEYWORD
from typeindex.query.references.callees import CalleeParameter
from typeindex.query.references.occurrences import RecordedCall
from typeindex.query.scope import view_sql
from typeindex.query.scope.selection import Selection

_UNPACKED = ("star", "double_star")


class Verdict(IntEnum):
    """Whether a call meets a condition. Of several conditions, the lowest verdict holds."""

    NO = 0
    MAYBE = 1
    YES = 2


def _literal(text: str) -> object:
    """Reads a Python literal. Any other text is taken as a string without its quotes."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def _is_same_value(stored: str, wanted: str) -> bool:
    """Whether a stored constant is the value that the user wrote.

    5 is 5.0, but 1 is not True. An enum's member is stored by its full name, and any end of that will do.
    """
    value, other = _literal(stored), _literal(wanted)
    if value is stored:
        return f".{stored}".endswith(f".{wanted}")
    return value == other and isinstance(value, bool) == isinstance(other, bool)


def _may_hide(stored: str, wanted: str) -> bool:
    return is_hidden(stored) and may_be_same(stored, repr(_literal(wanted)))


class Condition:
    """The condition that a parameter is passed, perhaps with one value, or that it is left out."""

    def __init__(
        self, text: str, is_wanted: bool, parameters: Sequence[CalleeParameter] | None, calls: Sequence[RecordedCall]
    ) -> None:
        name, has_value, value = text.partition("=")
        self.name, self.is_wanted = name.strip().lstrip("*"), is_wanted
        self.value = value if has_value else None
        if not self.name.isidentifier():
            raise InputError(f"{text!r} does not start with a parameter's name. Write `timeout` or `timeout=5`.")
        if has_value and not is_wanted:
            raise InputError(f"`without=` takes a parameter's name and no value, but got {text!r}.")
        self._parameters = parameters
        self._by_position = [each for each in parameters or () if each.is_nameless and each.name == self.name]
        having = {
            (each.callee, each.overload_index, each.snapshots) for each in parameters or () if each.name == self.name
        }
        self._kwargs_names = {
            each.name or ""
            for each in parameters or ()
            if each.kind == VAR_KEYWORD and (each.callee, each.overload_index, each.snapshots) not in having
        }
        """The names of the `**kwargs` that would take this name as a keyword."""
        self._bindings = [binding for call in calls for binding in call.bindings]
        values = {each.value for each in self._bindings if each.value is not None} if has_value else set()
        self._equal_values = {stored for stored in values if _is_same_value(stored, value)}
        """The ways in which the calls spell the wanted value."""
        self._hidden_values = {stored for stored in values - self._equal_values if _may_hide(stored, value)}
        """The values with a hidden secret in them that may be the wanted one."""

    def check(self, selection: Selection, callee: str) -> None:
        """Refuses a parameter that the callee cannot have. A decorator may have added some, which the calls show."""
        known = {each.name for each in self._parameters or ()} | {binding.parameter for binding in self._bindings}
        if self.name in known:
            return
        is_open = self._parameters is None or bool(self._kwargs_names)
        keywords = {binding.keyword for binding in self._bindings} if is_open else set()
        names = sorted(name for name in (known | keywords) - {"self", "cls"} if name)
        close = difflib.get_close_matches(self.name, names)
        if not is_open:
            has_nameless = any(each.name is None and each.position for each in self._parameters or ())
            hint = " The index lacks the names of its positional-only ones." if has_nameless else ""
            raise UnknownNameError(f"{callee} has no parameter {self.name!r}.{hint}", close or names[:8])
        if self.name not in keywords:
            reason = "has no known signature" if self._parameters is None else "takes any keyword"
            hint = f" Did you mean {', '.join(close)}?" if close else ""
            selection.notes.append(f"{callee} {reason}, and no call passes one named {self.name!r}.{hint}")

    def verdict(self, call: RecordedCall) -> Verdict:
        """Judges whether a call meets the condition. Its snapshots must agree on the callee's parameters."""
        sure = self._surely_passed(call)
        possible = [each for each in call.bindings if self._fills(call, each) or self._may_fill(each)]
        if self.value is None:
            passes = Verdict.YES if sure else Verdict.MAYBE if possible else Verdict.NO
            return passes if self.is_wanted else Verdict(Verdict.YES - passes)
        if sure:
            return Verdict.YES if any(each.value in self._equal_values for each in sure) else Verdict.NO
        may_be = any(each.kind in _UNPACKED or each.value in self._equal_values for each in possible)
        return Verdict.MAYBE if may_be else Verdict.NO

    def verdict_sql(self, selection: Selection) -> tuple[str, str]:
        """Writes `verdict` as two conditions on the view `calls j`: that it is at least MAYBE, and that it is YES."""

        def has(condition: str) -> str:
            return (
                f"EXISTS (SELECT 1 FROM {view_sql.view(selection, 'call_arguments')} a\n"
                f"    WHERE a.snapshot_id = o.snapshot_id AND a.occurrence_id = o.occurrence_id AND {condition})"
            )

        is_sure = self._surely_passed_sql(selection)
        is_possible = view_sql.any_of([self._fills_sql(selection), *self._may_fill_sql()])
        if not self.is_wanted:
            return f"NOT {has(is_sure)}", f"NOT {has(is_possible)}"
        if self.value is None:
            return has(is_possible), has(is_sure)
        is_same = view_sql.one_of("a.value", self._equal_values)
        yes = has(f"{is_sure} AND {is_same}")
        maybe = has(f"{is_possible} AND ({view_sql.one_of('a.kind', _UNPACKED)} OR {is_same})")
        return f"({yes}\n    OR NOT {has(is_sure)} AND {maybe})", yes

    def is_computed(self, call: RecordedCall) -> bool:
        """Whether the value is asked about, and the call passes one that is no constant."""
        return self.value is not None and any(each.value is None for each in self._surely_passed(call))

    def is_hidden(self, call: RecordedCall) -> bool:
        """Whether the value is asked about, and the call passes a hidden one that may be it."""
        return any(each.value in self._hidden_values and self._fills(call, each) for each in call.bindings)

    def _surely_passed(self, call: RecordedCall) -> list[CallArgument]:
        return [each for each in call.bindings if self._fills(call, each) and (each.is_certain or each.keyword)]

    def _surely_passed_sql(self, selection: Selection) -> str:
        return f"{self._fills_sql(selection)} AND (a.is_certain OR a.kind = 'keyword')"

    def _fills(self, call: RecordedCall, binding: CallArgument) -> bool:
        """Whether an argument is bound to the parameter, by its name or by its position."""
        return self.name in (binding.keyword, binding.parameter) or any(
            _binds_to(call, binding, parameter) for parameter in self._by_position
        )

    def _fills_sql(self, selection: Selection) -> str:
        name = view_sql.literal(self.name)
        by_position = dict.fromkeys(_binds_to_sql(selection, parameter) for parameter in self._by_position)
        return view_sql.any_of([f"a.keyword = {name}", f"a.parameter = {name}", *by_position])

    def _may_fill(self, binding: CallArgument) -> bool:
        """Whether an argument may reach the parameter without being bound to it, as `**options` may."""
        is_unknown = self._parameters is None
        if binding.kind == "double_star":
            return is_unknown or binding.parameter is None or binding.parameter in self._kwargs_names
        is_unbound = binding.parameter is None and (is_unknown or binding.parameter_position is None)
        return is_unbound and binding.kind != "keyword"

    def _may_fill_sql(self) -> list[str]:
        if self._parameters is None:
            return ["a.kind = 'double_star'", "a.kind <> 'keyword' AND a.parameter IS NULL"]
        return [
            f"a.kind = 'double_star' AND (a.parameter IS NULL OR {view_sql.one_of('a.parameter', self._kwargs_names)})",
            "a.kind <> 'keyword' AND a.parameter IS NULL AND a.parameter_position IS NULL",
        ]


def _binds_to(call: RecordedCall, binding: CallArgument, parameter: CalleeParameter) -> bool:
    """Whether an argument is bound by its position to a parameter that has no name in mypy's tree."""
    return (
        binding.parameter is None
        and (call.callee, binding.parameter_position) == (parameter.callee, parameter.position)
        and call.overload_index in (None, parameter.overload_index)
        and bool(call.site.snapshots & parameter.snapshots)
    )


def _binds_to_sql(selection: Selection, parameter: CalleeParameter) -> str:
    index = parameter.overload_index
    overload = "j.overload_index IS NULL" if index is None else f"coalesce(j.overload_index, {index}) = {index}"
    callee = view_sql.where_it_holds(selection, "a.target", {parameter.callee: parameter.snapshots})
    return f"a.parameter IS NULL AND a.parameter_position = {parameter.position} AND {overload} AND {callee}"
