"""Sources with every state and cause of a slot."""

FILES = {
    "shop/__init__.py": "",
    "shop/overloaded.py": """
        from typing import overload
        @overload
        def f(a: int, b: int) -> int: ...
        @overload
        def f(a: str, /, b: str) -> str: ...
        @overload
        def f(a: bytes, *, b: bytes) -> bytes: ...
        @overload
        def f(x: float, y: float) -> float: ...
        @overload
        def f(a: None, b) -> None: ...
        def f(*args, **kwargs): ...
    """,
    "shop/erased.py": """
        from typing import Callable, TypeVar
        F = TypeVar("F")
        def _untyped(f): return f
        def _keeps(f: F) -> F: return f
        def _loosens(f: object) -> Callable[..., int]: raise NotImplementedError
        @_untyped
        def gone(a: int, b: str) -> int: return 1
        @_keeps
        def kept(a: int) -> int: return 1
        @_loosens
        def half(a: int) -> int: return 1
    """,
    "shop/causes.py": """
        from typing import Any
        from absent.sub import Missing
        def f(a, b: Any, c: list, d: Missing) -> None: ...
        wrong: 3
    """,
    "shop/members.py": """
        import dataclasses, enum
        __all__ = ["Point"]
        @dataclasses.dataclass(order=True)
        class Point:
            x: int
            _y: int
            def move(self, by: int) -> None: ...
            @classmethod
            def origin(cls) -> "Point": return cls(0, 0)
            @staticmethod
            def scale(factor): ...
        class _Color(enum.Enum):
            RED = 1
    """,
    "other/__init__.py": "",
    "other/compat.py": "from third import Thing as Thing\n",
    "other/lacking.py": """
        import first as one
        from second import Two
        from other.native import Fast
        from .compat import Thing
        def f(a: one.A, *b: "list[one.B]", c: Two, d: Thing) -> Fast: ...
        held: Two
    """,
}


def fill(index, checked):
    """The same code twice from its cache alone, and once with its sources."""
    index.ingest(checked(FILES), project="cached", label="old")
    index.ingest(checked(FILES), project="cached", label="new")
    index.ingest(checked(FILES), project="read", source=True)
