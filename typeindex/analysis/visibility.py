"""What one module, taken alone, offers to its users."""

from typeindex.model.nodes import Binding, CrossRef, Module, is_invented
from typeindex.model.paths import top_package


def family(name: str) -> str:
    """A top package together with its private twin: `asyncio` and `_asyncio`, `pytest` and `_pytest`."""
    return name.partition(".")[0].lstrip("_")


def is_public_module(name: str) -> bool:
    return not name.startswith("_") and "._" not in name


def is_public_name(name: str, is_listed: bool) -> bool:
    """Whether a name at the top level of a module is public."""
    return (is_listed or not name.startswith("_")) and not is_invented(name)


def is_dunder(name: str) -> bool:
    return len(name) > 4 and name.startswith("__") and name.endswith("__")


def is_public_member(name: str) -> bool:
    return (not name.startswith("_") or is_dunder(name)) and not is_invented(name)


def is_listed(module: Module, binding: Binding) -> bool:
    """Whether the module's `__all__` has the name."""
    return binding.is_starred and "__all__" in module.names


def offers_own_imports(module: Module, is_package: bool) -> bool:
    """Whether all that the module imports from its own package is part of it."""
    if not is_package or not module.is_stub:
        return is_package
    # A stub that only imports has no use for a name but to offer it, as one beside a lazy `__init__.py` does.
    return "__all__" not in module.names and all(
        isinstance(binding.node, CrossRef) or is_dunder(name) for name, binding in module.names.items()
    )


def is_exported(module: Module, offers_own: bool, name: str, binding: Binding, reference: CrossRef) -> bool:
    """Whether an imported name is part of the importing module. `offers_own` is from `offers_own_imports`."""
    listed = is_listed(module, binding)
    if not is_public_name(name, listed):
        return False
    if listed or (module.is_stub and not binding.is_hidden):
        return True
    # A stub says what it re-exports. In source, `is_hidden` only reflects the user's mypy options.
    is_own = reference.target is not None and top_package(reference.target) == top_package(module.name)
    return offers_own and is_own
