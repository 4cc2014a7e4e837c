"""Follows a call through a variable, to the functions that other modules assign to that variable.

The walk has done so within each module. Between modules it cannot, since a warm scan walks only those that changed.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace

from typeindex.model.code import UNTRACKED_MODULES, Alias, CallArgument, CallSite, ModuleCode, Occurrence, Use


def with_calls_through_aliases(codes: Mapping[str, ModuleCode]) -> dict[str, ModuleCode]:
    aliases: dict[str, list[tuple[str, Alias]]] = defaultdict(list)
    for module in sorted(codes):
        for alias in codes[module].aliases:
            aliases[alias.variable].append((module, alias))
    return {module: _with_further_calls(module, code, aliases) for module, code in codes.items()}


def _assigned_elsewhere(variable: str, caller: str, aliases: Mapping[str, list[tuple[str, Alias]]]) -> Iterator[Alias]:
    """Yields what a variable holds, directly or through others, except what the calling module assigns to it."""
    pending = [alias for module, alias in aliases[variable] if module != caller]
    seen: set[str | None] = {variable}
    for alias in pending:
        if (name := alias.target or alias.written_path) not in seen:
            seen.add(name)
            yield alias
            for _, further in aliases.get(alias.target or "", ()):
                both = None if alias.skipped is None or further.skipped is None else alias.skipped + further.skipped
                is_plain = not (alias.becomes_method or further.becomes_method)
                pending.append(further._replace(skipped=both if is_plain else None))


def _with_further_calls(module: str, code: ModuleCode, aliases: Mapping[str, list[tuple[str, Alias]]]) -> ModuleCode:
    further = [
        (call, alias)
        for call in code.calls
        if call.target in aliases
        for alias in _assigned_elsewhere(call.target or "", module, aliases)
    ]
    if not further:
        return code
    arguments = defaultdict(list)
    for argument in code.arguments:
        arguments[argument.occurrence].append(argument)
    code = replace(
        code, occurrences=[*code.occurrences], calls=[*code.calls], arguments=[*code.arguments], uses=[*code.uses]
    )
    known = {(each.line, each.col, each.target or each.written_path) for each in code.occurrences}
    for call, alias in further:
        site = code.occurrences[call.occurrence]
        if (place := (site.line, site.col, alias.target or alias.written_path)) not in known:
            known.add(place)
            _add_call(code, site, call, arguments[call.occurrence], alias)
    return _in_source_order(code)


def _add_call(code: ModuleCode, site: Occurrence, call: CallSite, arguments: list[CallArgument], alias: Alias) -> None:
    number, skipped = len(code.occurrences), alias.skipped
    if skipped is not None and alias.becomes_method and not (site.receiver_type or "type[").startswith("type["):
        skipped += 1
    # Inference has run already, so the added occurrence must not count as an open member. It gets no receiver.
    code.occurrences.append(site._replace(target=alias.target, written_path=alias.written_path, receiver_type=None))
    code.calls.append(CallSite(number, alias.callee, None, call.result_type))
    code.arguments += dict.fromkeys(
        _rebound(each, skipped, alias.keywords)._replace(occurrence=number) for each in arguments
    )
    for used in {alias.target or alias.written_path, alias.callee} - {site.user_fullname}:
        if used and used.partition(".")[0] not in UNTRACKED_MODULES:
            code.uses.append(Use(site.user_fullname, used))


def _rebound(argument: CallArgument, skipped: int | None, keywords: Container[str | None]) -> CallArgument:
    """Binds an argument of the variable's call to the function's parameters.

    Positions carry over only if the variable has the function's type.
    """
    if skipped is None or argument.parameter_position is None:
        parameter = argument.keyword if argument.keyword in keywords else None
        return argument._replace(parameter=parameter, parameter_position=None)
    return argument._replace(parameter_position=argument.parameter_position + skipped)


def _in_source_order(code: ModuleCode) -> ModuleCode:
    order = sorted(range(len(code.occurrences)), key=lambda number: code.occurrences[number][:3])
    moved = {old: new for new, old in enumerate(order)}
    calls = (each._replace(occurrence=moved[each.occurrence]) for each in code.calls)
    arguments = (each._replace(occurrence=moved[each.occurrence]) for each in code.arguments)
    return replace(
        code,
        occurrences=[code.occurrences[number] for number in order],
        calls=sorted(calls, key=lambda each: each.occurrence),
        arguments=sorted(arguments, key=lambda each: each.occurrence),
        decorations=[
            each if each.occurrence is None else each._replace(occurrence=moved[each.occurrence])
            for each in code.decorations
        ],
    )
