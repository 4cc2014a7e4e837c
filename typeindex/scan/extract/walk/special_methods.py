"""The special methods that Python's built-in functions and operators call, each in the order that it tries them."""

from typing import Final

from mypy.operators import op_methods, ops_with_inplace_method, reverse_op_methods
from mypy.types import FunctionLike, Type, get_proper_type

ITERATION: Final = ("__iter__", "__getitem__")
ASYNC_ITERATION: Final = ("__aiter__",)
MEMBERSHIP: Final = ("__contains__", "__iter__")
BY_ROLE_OF_INDEX: Final = {"write": ("__setitem__",), "delete": ("__delitem__",)}
_NAMESAKES: Final = (
    "abs",
    "aiter",
    "anext",
    "bytes",
    "complex",
    "dir",
    "divmod",
    "format",
    "hash",
    "len",
    "next",
    "pow",
    "repr",
    "reversed",
    "round",
    "str",
)
BY_BUILTIN: Final = {
    "builtins.bool": ("__bool__", "__len__"),
    "builtins.float": ("__float__", "__index__"),
    "builtins.int": ("__int__", "__index__"),
    "builtins.iter": ITERATION,
    **{f"builtins.{name}": (f"__{name}__",) for name in _NAMESAKES},
}


def of_operator(operator: str, chosen: Type | None) -> tuple[str, bool]:
    """The method, and whether it is the right operand's. `chosen` is the signature that mypy took."""
    name = op_methods[operator]
    reflected = reverse_op_methods.get(name)
    proper = get_proper_type(chosen)
    called = (proper.get_name() or "").partition(" ")[0] if isinstance(proper, FunctionLike) else name
    return (called, True) if called == reflected != name else (name, False)


def of_augmented_assignment(operator: str) -> tuple[str, ...]:
    name = op_methods[operator]
    return (f"__i{name[2:]}", name) if operator in ops_with_inplace_method else (name,)
