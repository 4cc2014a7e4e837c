"""What a library says of the definitions that it deprecates, and which of them are new in that."""

from typeindex.change.impact.findings import Cause
from typeindex.change.impact.running import RunningModule, Standing
from typeindex.change.impact.upgrade import Upgrade
from typeindex.definitions.lookup import Definitions, Target
from typeindex.definitions.symbols import StoredSymbol


def before(upgrade: Upgrade, target: Target) -> str | None:
    """The message with which the old version deprecates a definition. It may be empty, and is None if there is none."""
    return _message(upgrade.before, target, upgrade.module_before(target.fullname))


def _message(side: Definitions, target: Target, module: RunningModule | None) -> str | None:
    symbol = side.symbol(target)
    if symbol and (declared := _declared(symbol)) is not None:
        return declared
    return module.warnings.get(target.fullname.removeprefix(f"{module.name}.")) if module else None


def _declared(symbol: StoredSymbol) -> str | None:
    """The message of its `@deprecated`. That of one overload among others is not the function's."""
    messages = [signature.deprecation for signature in symbol.signatures]
    return messages[0] if messages and None not in messages else symbol.deprecation if len(messages) < 2 else None


def of_definition(upgrade: Upgrade, old: Target | None, new: Target, overload: int | None = None) -> Cause | None:
    """The cause if the new version newly deprecates a definition, or the `overload` of it that a call takes."""
    message = _message(upgrade.after, new, upgrade.module_after(new.fullname))
    was, now = upgrade.before.symbol(old), upgrade.after.symbol(new)
    if message is None and now and overload is not None and not (was and any(s.deprecation for s in was.signatures)):
        message = now.signatures[overload].deprecation
    if message is None or not upgrade.library.has(new.fullname) or (old and before(upgrade, old) is not None):
        return None
    return _deprecated(upgrade.public(old.fullname if old else new.fullname), message)


def of_served(path: str, was: Standing, now: Standing) -> Cause | None:
    """The cause if a module's `__getattr__` now warns of a name."""
    return _deprecated(path, now.note.strip("…")) if now.note and not was.note else None


def _deprecated(path: str, message: str) -> Cause:
    return Cause("deprecated", "deprecated", path, f"`{path}` is now deprecated", hint=message or None)
