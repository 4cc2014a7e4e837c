"""Each old signature must fit some new one."""

import itertools
from collections.abc import Sequence

from typeindex.analysis.assignability import Judge
from typeindex.analysis.environment import alternatives
from typeindex.change.pairs import CallPair, ComparedParameter, SymbolPair
from typeindex.change.records import SEVERITIES
from typeindex.change.rules.parameters import CALL
from typeindex.change.rules.registry import Example, Finding, describe
from typeindex.change.translation import severity_of
from typeindex.model import types

_OVERLOADED = """from typing import overload
@overload
def double(x: int) -> int: ...
@overload
def double(x: str) -> str: ...
def double(x):
    return x * 2"""
_PLAIN = "def double(x: int) -> int:\n    return x * 2"

describe(
    "overload_removed",
    "No new signature takes the calls that an old overload took. This is breaking for those calls.",
    Example(_OVERLOADED, _PLAIN, 'lib.double("a")'),
)
describe(
    "overload_added",
    "A function has a further signature. This is compatible, since the old calls still fit another.",
    Example(_PLAIN, _OVERLOADED, "lib.double(1)", "compatible"),
)

_SHAREABLE = ("parameter_type_changed", "parameter_required", "parameter_removed")


def _badness(findings: Sequence[Finding]) -> list[int]:
    return [sum(finding.severity == severity for finding in findings) for severity in SEVERITIES]


def compare_calls(pair: SymbolPair) -> list[Finding]:
    old, new = pair.old.forms, pair.new.forms
    findings = []
    used = set()
    for form in old if new else ():
        calls = [CallPair(pair.translator, form, candidate) for candidate in new]
        options = [CALL.apply(call) for call in calls]
        best = options.index(min(options, key=_badness))
        found = [kept for finding in options[best] if (kept := _across_overloads(finding, calls, options))]
        if len(old) > 1 and _badness(found)[0] and (len(new) < len(old) or best in used):
            findings.append(Finding("overload_removed", "breaking", form.text, None))
        else:
            used.add(best)
            findings += found
    if old and len(new) > len(old):
        findings += [
            Finding("overload_added", "compatible", None, form.text) for n, form in enumerate(new) if n not in used
        ]
    return list(dict.fromkeys(findings))


def _across_overloads(
    finding: Finding, calls: Sequence[CallPair], options: Sequence[Sequence[Finding]]
) -> Finding | None:
    """Drops or softens a finding on a parameter where the new overloads together take its values.

    One signature is often split into overloads that each take a part of a union, or do without a parameter.
    """
    slot = next((slot for slot in calls[0].old.slots if slot.text == finding.old), None)
    if finding.severity != "breaking" or len(calls) == 1 or finding.rule not in _SHAREABLE or slot is None:
        return finding
    is_right_in_all_else = [all(f.severity != "breaking" or f.old == finding.old for f in found) for found in options]
    if _take_together(slot, list(itertools.compress(calls, is_right_in_all_else))):
        return None
    # Each value is still taken, though not with every other argument that it used to go with.
    return finding._replace(severity="unknown") if _take_together(slot, calls) else finding


def _take_together(slot: ComparedParameter, calls: Sequence[CallPair]) -> bool:
    if not calls:
        return False
    translator = calls[0].translator
    partners = [next(new for old, new in call.partners if old is slot) for call in calls]
    if slot.declared.has_default and all(partner and not partner.declared.has_default for partner in partners):
        return False
    members = alternatives(translator, slot.type or types.OTHER_ANY)
    values = [value for m in members for value in (m.args[0].members if m.kind == types.VARIABLE and m.args else (m,))]
    return all(
        any(p and severity_of(Judge(translator), value, p.type) != "breaking" for p in partners) for value in values
    )
