"""An error that an upgrade adds is a row, and one that it only rewords or moves is none."""

import pytest
from support.databases import only_sqlite
from support.upgrades import as_lib, assert_as_commented, scan_upgrade

pytestmark = only_sqlite


def test_an_error_that_the_upgrade_mends_hides_no_new_one_in_its_statement(index, tmp_path):
    old = """
        def wide(text: str) -> None: ...
        def count() -> int: return 1
        def pair(first: str, second: int) -> None: ...
        def extended(number: int) -> None: ...
        from typing import TypeVar
        Old = TypeVar("Old", bound=int)
        def bounded(first: Old, second: int) -> Old: return first
    """
    new = old.replace("str)", "str | bytes)").replace("str,", "str | bytes,").replace("int: return 1", "str: return ''")
    new = new.replace("number: int", "number: int, extra: int = 0").replace("Old", "New")
    source = """
        import lib
        lib.extended(lib.count(), extra=1)  # breaks: `lib.count`
        lib.bounded("", lib.count())  # breaks: Argument 2
        print(
            lib.wide(b""),
            abs(lib.count()),  # breaks: `lib.count`
        )
        print("é", lib.wide(b""), abs(lib.count()))  # breaks: `lib.count`
        lib.pair(b"", lib.count())  # breaks: `lib.count`
        round(lib.count(), lib.wide(b"") or 1)  # breaks: `lib.count`
    """
    rows = scan_upgrade(index, tmp_path, {"app.py": source}, as_lib(old), as_lib(new)).impact(to="lib@2")
    assert_as_commented(rows, {"app.py": source})


def test_a_mended_operand_does_not_excuse_the_call_around_it(index, tmp_path):
    old = """
        from typing import overload
        class Row:
            def __getitem__(self, key: int) -> int: return 1
            def __add__(self, key: int) -> int: return 1
        @overload
        def pair(first: int, second: int) -> None: ...
        @overload
        def pair(first: bytes, second: int) -> None: ...
        def pair(first: object, second: int) -> None: ...
        def count() -> int: return 1
    """
    new = old.replace("key: int", "key: object").replace("count() -> int: return 1", "count() -> str: return ''")
    source = """
        import lib
        lib.pair(lib.Row()["a"], lib.count())  # breaks: `lib.count`
        print(lib.count() + (lib.Row() + "a"))  # breaks: `lib.count`
        print(lib.count() + (lib.Row()  # breaks: `lib.count`
            + "a"))
        def compare(text: str) -> None:
            print(1 < lib.count() < text)  # breaks: `lib.count`
        print([1][-lib.count()], lib.Row() + "a")  # breaks: `lib.count`
    """
    files = {"app.py": source}
    assert_as_commented(scan_upgrade(index, tmp_path, files, as_lib(old), as_lib(new)).impact(to="lib@2"), files)


@pytest.mark.parametrize("step", [1, -1], ids=["gains overloads", "loses them"])
def test_an_old_error_is_not_new_when_its_callee_is_renamed_or_overloaded(index, tmp_path, step):
    plain = """
        from typing import Any
        class Old:
            def __init__(self, first: int, second: str) -> None: ...
        def mark(first: int) -> None: ...
        class Row:
            def __add__(self, other: int) -> Any: ...
            __getitem__ = __add__
    """
    overloaded = """
        from typing import Any, overload
        class New:
            @overload
            def __init__(self, first: int, second: str) -> None: ...
            @overload
            def __init__(self, first: str, second: str) -> None: ...
            def __init__(self, first: object, second: str) -> None: ...
        Old = New
        @overload
        def mark(first: int) -> None: ...
        @overload
        def mark(first: bytes) -> None: ...
        def mark(first: object) -> None: ...
        class Row:
            @overload
            def __add__(self, other: int) -> Any: ...
            @overload
            def __add__(self, other: bytes) -> Any: ...
            def __add__(self, other: object) -> Any: ...
            __getitem__ = __add__
    """
    source = """
        import lib
        print("é", lib.Old(
            b"",
            second=1,
        ))
        lib.mark(1, unknown=2)
        print(lib.Row() + "", lib.Row()[""])
        print(lib.Row()
            + "")
        row = lib.Row()
        row += ""
        row += "a" + "b"
        @lib.mark
        def marked() -> None: ...
    """
    scan_upgrade(index, tmp_path, {"app.py": source}, *map(as_lib, (plain, overloaded)[::step]))
    assert index.impact(to="lib@2") == []


def row_class(*keys):
    """A class whose special methods have an overload for each type of key."""
    names = ("add", "radd", "isub", "lt", "contains", "getitem", "delitem", "setitem")
    mark = "    @overload\n" * (len(keys) > 1)
    methods = (
        f"{mark}    def __{name}__(self, key: {key}{', value: int' * (name == 'setitem')}) -> Any: ...\n"
        for name in names
        for key in keys
    )
    return "from typing import Any, overload\nclass Row:\n" + "".join(methods)


def with_rows(statements):
    function = "def f{}(row: lib.Row, text: str, maybe: str | None) -> None:\n    {}\n"
    return {"app.py": "import lib\n" + "".join(function.format(*each) for each in enumerate(statements))}


@pytest.mark.parametrize("step", [1, -1], ids=["gains overloads", "loses them"])
def test_no_operation_s_old_error_is_new_when_its_method_is_overloaded(index, tmp_path, step):
    forms = ("row + {}", "row += {}", "row -= {}", "1 < row < {}", "{} in row", "{} not in row", "row[{}]")
    forms += ("del row[{}]", "row[{}] = 1", "row[1] = {}", "row[1], row[2] = 1, {}", "row[{}] += 1")
    operands = ("text", "(text)", "text[0]", "text + text", "text.strip()", "maybe")
    files = with_rows(form.format(operand) for form in forms for operand in operands)
    libs = [as_lib(row_class(*keys), "pyi") for keys in (["int"], ["int", "bytes"])]
    scan_upgrade(index, tmp_path, files, *libs[::step])
    assert index.impact(to="lib@2") == []


def test_an_operation_s_old_error_hides_no_other_fault_of_it(index, tmp_path):
    rest = """
def count() -> {}: ...
def first() -> {}: ...
def last() -> {}: ...
class Bag:
    def __add__(self, other: {}) -> Any: ...
"""
    old = row_class("int") + rest.format("int", "Row", "Row | None", "int")
    new = row_class("int", "bytes") + rest.format("str", "Row | None", "Row", "object")
    files = with_rows(
        [
            "lib.first() + text  # breaks: `lib.first`",
            "text in lib.first()  # breaks: `lib.first`",
            "lib.count() in lib.last()  # breaks: `lib.",
            "lib.last() + lib.count()  # breaks: `lib.",
            "it = lib.Bag(); it += text * -lib.count()  # breaks: `lib.count`",
            "row += text * -lib.count()  # breaks: `lib.count`",
        ]
    )
    scan_upgrade(index, tmp_path, files, as_lib(old, "pyi"), as_lib(new, "pyi"))
    assert_as_commented(index.impact(to="lib@2"), files)


def test_an_attribute_that_was_missing_from_a_union_s_class_is_no_new_error(index, tmp_path):
    old = "class A:\n    size: int\nclass B: ...\ndef same() -> A | None: ...\ndef other() -> A | None: ..."
    new = old.replace("same() -> A | None", "same() -> A").replace("other() -> A | None", "other() -> B")
    files = {"app.py": "import lib\nlib.same().extra\nlib.other().size  # breaks: `lib.other`"}
    scan_upgrade(index, tmp_path, files, as_lib(old, "pyi"), as_lib(new, "pyi"))
    assert_as_commented(index.impact(to="lib@2"), files)
