from support import column, rows
from support.databases import on_both, only_sqlite

pytestmark = only_sqlite


def names(index, origin="first_party"):
    return dict(rows(index, "SELECT fullname, public_name FROM symbols WHERE origin = :origin", origin=origin))


def test_the_standard_library(indexed):
    index = indexed("import asyncio, ctypes, os.path, sqlite3")
    wanted = {"os.path.join", "sqlite3.connect", "ctypes.Structure", "asyncio.Task", "asyncio.Future.cancel"}
    assert wanted <= set(names(index, "stdlib").values())


def test_a_function_that_hides_its_module(indexed):
    index = indexed({"p/__init__.py": "from p.run import run", "p/run.py": "def run(): ..."})
    assert column(index, "SELECT module FROM modules WHERE top_package = 'p' ORDER BY 1") == ["p", "p.run"]
    assert names(index) == {"p.run.run": "p.run"}


def test_all_can_publish_an_underscored_name(indexed):
    found = names(indexed('__all__ = ["_f"]\ndef _f(): ...\ndef _g(): ...\ndef h(): ...'))
    assert (found["m._f"], found["m._g"], found["m.h"]) == ("m._f", None, "m.h")


def test_only_a_package_offers_what_it_merely_imports(indexed):
    index = indexed(
        {
            "p/__init__.py": "from p._impl import a\nfrom other._impl import c",
            "p/user.py": "from p._impl import b",
            "p/_impl.py": "a = b = 1",
            "other/_impl.py": "c = 1",
        }
    )
    assert names(index) == {"p._impl.a": "p.a", "p._impl.b": None, "other._impl.c": None}


def test_a_private_module_under_a_public_alias(indexed):
    index = indexed({"p/__init__.py": "from p import _impl as tools", "p/_impl.py": "def f(): ..."})
    assert names(index) == {"p._impl.f": "p.tools.f"}


@on_both
def test_members_of_a_private_class_take_the_nearest_public_subclass(indexed):
    found = names(
        indexed(
            {
                "p/__init__.py": "from p._c import Base, Far, Near, Other\n__all__ = ['Far', 'Near', 'Other']",
                "p/_c.py": """
                    class Base:
                        def kept(self): ...
                        def replaced(self): ...
                    class Near(Base):
                        def replaced(self): ...
                    class Far(Near): ...
                    class _Middle(Base): ...
                    class Other(_Middle): ...
                """,
            }
        )
    )
    assert found["p._c.Base"] == "p.Base"
    assert found["p._c.Base.kept"] == "p.Near.kept"
    assert found["p._c.Base.replaced"] == "p.Other.replaced"


@on_both
def test_an_application_does_not_rename_its_libraries(indexed):
    library = {"lib/__init__.py": "", "lib/deep.py": "class Thing: ...\nclass _Base:\n  def f(self): ...\n_hidden = 1"}
    app = """
        from lib.deep import Thing, _Base, _hidden as shown
        class Mine(_Base): ...
        __all__ = ["Thing", "Mine", "shown"]
    """
    index = indexed(library, project="alone")
    indexed({**library, "a.py": app}, project="used")
    query = (
        "SELECT fullname, public_name FROM symbols WHERE module = 'lib.deep' AND is_public AND project = :p ORDER BY 1"
    )
    assert rows(index, query, p="alone") == [("lib.deep.Thing", "lib.deep.Thing")]
    assert rows(index, query, p="used") == [("lib.deep.Thing", "lib.deep.Thing"), ("lib.deep._hidden", "a.shown")]
