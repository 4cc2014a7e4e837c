"""What inference makes of each kind of untyped code.

A comment `# go -> A` says that the member `go` on its line has the target A, or `# go -> ?cause` that it has none.
Two unrelated classes have each member that must be found by following values, so that its name tells nothing.
"""

import re
import textwrap
from collections import defaultdict

import pytest
from support import rows
from support.databases import only_sqlite
from support.scans import scanned

import typeindex

pytestmark = only_sqlite

THINGS = """
    class Car:
        def go(self, speed=1): return self
        def horn(self): return Horn()
    class Boat:
        def go(self): return self
        def horn(self): return Bell()
    class Horn:
        def sound(self): ...
    class Bell:
        def sound(self): ...
    class Van(Car):
        def load(self, crate): ...
    class Barge(Boat):
        def load(self, crate): ...
"""
LIBRARY = """
    from collections.abc import Callable
    def make(): ...
    def apply[T, R](function: Callable[[T, T], R], value: T) -> R: ...
"""
FIELDS = """
    from typing import Any, Generic, Self, TypeVar, overload
    Got = TypeVar("Got")
    class Model: ...
    class Field(Generic[Got]):
        name: str
        def __init__(self, title: str = "") -> None: ...
        @overload
        def __get__(self, instance: Model, owner: Any) -> Got: ...
        @overload
        def __get__(self, instance: Any, owner: Any) -> Self: ...
    class ForeignKey(Field[Got]):
        def __init__(self, to: type[Model] | str) -> None: ...
"""
LIBRARIES = {
    "loose.py": LIBRARY,
    "fields/__init__.pyi": FIELDS,
    "fields/py.typed": "",
    "accounts/__init__.pyi": """
        class BaseUser: ...
        class Rights:
            def may(self, right: str) -> bool: ...
            def rights(self) -> list[str]: ...
        class User(BaseUser, Rights):
            id: int
            is_staff: bool
        class Guest:
            is_staff: bool
            def may(self, right: str) -> bool: ...
        class Role:
            def rights(self) -> list[str]: ...
        def visitor() -> BaseUser | Guest: ...
        def member() -> BaseUser: ...
    """,
    "accounts/py.typed": "",
    "spaced/here.py": "",
    "skins.py": """
        class Skin:
            ident = shade = ""
            def splice(self, condition: "Skin") -> None: ...
        def load(): ...
    """,
    "sql.py": """
        class Function:
            ident = shade = arity = ""
            def splice(self, condition: object) -> None: ...
        class Rows:
            def every(self) -> None: ...
            def tally(self) -> None: ...
        class BaseManager:
            def every(self) -> None: ...
            def tally(self) -> None: ...
        class Manager(BaseManager): ...
        class Index:
            def purge(self): ...
            def compact(self) -> None: ...
    """,
}
PYTEST = {
    "_pytest/mark/structures.py": """
        from typing import NamedTuple
        class ParameterSet(NamedTuple):
            values: object
        class MarkDecorator:
            def __call__[T](self, marked: T) -> T: ...
        class MarkGenerator:
            def parametrize(self, argnames: object, argvalues: object, indirect: bool = False) -> MarkDecorator: ...
    """,
    "pytest.py": """
        from _pytest.mark.structures import MarkGenerator, ParameterSet
        mark: MarkGenerator
        def param(*values: object) -> ParameterSet: ...
        def fixture(function=None, name=None): ...
    """,
}
CASES = {
    "results": """
        from things import Boat, Car, Van
        def make(): return Car()
        def either(flag): return Car() if flag else Boat()
        def same(value): return value
        def each():
            yield Boat()
        async def later(): return Boat()
        async def use():
            make().horn().sound()  # sound -> things.Horn.sound
            either(1).go()  # go -> ?ambiguous
            same(Car()).go()  # go -> things.Car.go
            same(Boat()).go()  # go -> things.Boat.go
            Van().go().load(1)  # load -> things.Van.load
            for boat in each(): boat.go()  # go -> things.Boat.go
            (await later()).go()  # go -> things.Boat.go
    """,
    "parameters": """
        from things import Boat, Car
        def by_position(first, second):
            second.go()  # go -> things.Boat.go
        def by_keyword(first=None, second=None):
            second.go()  # go -> things.Car.go
        def by_default(vehicle=Boat()):
            vehicle.go()  # go -> things.Boat.go
        def by_star(*vehicles):
            vehicles[0].go()  # go -> things.Car.go
        def never_called(vehicle):
            vehicle.go()  # go -> ?unannotated
        def apply(function): function(Boat())
        by_position(Car(), Boat())
        by_keyword(second=Car())
        by_star(Car())
        apply(lambda vehicle: vehicle.go())  # go -> things.Boat.go
    """,
    "attributes": """
        from dataclasses import dataclass
        from typing import Any
        from things import Boat, Car
        class Trip:
            def __init__(self, vehicle):
                self.vehicle = vehicle
                self.spare = None
            def fit(self): self.spare = Boat()
            @property
            def horn(self): return self.vehicle.horn()
            def start(self):
                self.vehicle.go()  # go -> things.Car.go
                self.spare.go()  # go -> things.Boat.go
                self.horn.sound()  # sound -> things.Horn.sound
        @dataclass
        class Berth:
            vessel: Any
        Trip(Car())
        Berth(Boat()).vessel.go()  # go -> things.Boat.go
    """,
    "containers": """
        import collections
        from things import Boat, Car
        def car(): return Car()
        def boat(): return Boat()
        class Fleet:
            def __getitem__(self, name): return boat()
        def use():
            cars = []
            cars.append(car())
            cars[0].go()  # go -> things.Car.go
            for number, one in enumerate(sorted(cars)): one.go()  # go -> things.Car.go
            by_name = {"a": boat()}
            for name, each in by_name.items(): each.go()  # go -> things.Boat.go
            first, second = car(), boat()
            second.go()  # go -> things.Boat.go
            groups = collections.defaultdict(list)
            groups["a"].append(boat())
            groups["a"].pop().go()  # go -> things.Boat.go
            [it.horn() for it in cars][-1].sound()  # sound -> things.Horn.sound
            Fleet()["a"].go()  # go -> things.Boat.go
    """,
    "managers": """
        import contextlib
        from things import Boat, Car
        class Garage:
            def __enter__(self): return Car()
            def __exit__(self, *_): ...
        @contextlib.contextmanager
        def moored():
            yield Boat()
        with Garage() as car, moored() as boat:
            car.go()  # go -> things.Car.go
            boat.go()  # go -> things.Boat.go
    """,
    "classes": """
        from things import Boat, Car
        class Report:
            def build(self): raise NotImplementedError
            def run(self):
                self.build().go()  # go -> things.Boat.go
                self.title()  # title -> classes.Daily.title
        class Daily(Report):
            def build(self): return Boat()
            def title(self): ...
        def wash(vehicle, soap): ...
        Car.wash = wash
        Car().wash(1)  # wash -> classes.wash
        Boat().fly()  # fly -> ?dynamic
        Boat().fly().go()  # go -> ?dynamic
        class Driver:
            def __init__(self, vehicle): self._vehicle = vehicle
            def __getattr__(self, name): return getattr(self._vehicle, name)
        Driver(Car()).horn().sound()  # sound -> things.Horn.sound
        Driver(Car()).go()  # go -> things.Car.go
    """,
    "many": """
        class Shape:
            def area(self): ...
        class A(Shape):
            def area(self): ...
            def draw(self): ...
        class B(Shape):
            def area(self): ...
            def draw(self): ...
        class C(Shape):
            def area(self): ...
            def draw(self): ...
        class D(Shape):
            def area(self): ...
            def draw(self): ...
        def use(shape):
            shape.area()  # area -> many.Shape.area
            shape.draw()  # draw -> ?ambiguous
        use(A()), use(B()), use(C()), use(D())
    """,
    "members": """
        import loose
        from missing_base import entry
        class Kiln:
            def fire(self, heat): ...
            def vent(self): ...
        class Gun:
            def fire(self): ...
            def aim(self): ...
        def by_name(oven):
            oven.vent()  # vent -> members.Kiln.vent
        def by_both(weapon):
            weapon.aim()
            weapon.fire()  # fire -> members.Gun.fire
        def by_arguments(oven):
            oven.fire(900)  # fire -> members.Kiln.fire
        def by_text(name):
            name.startswith("a")  # startswith -> builtins.str.startswith
        def by_assignment(anything):
            anything.vent = 1  # vent -> ?unannotated
        entry().make().vent()  # vent -> ?missing_package
        loose.make().go()  # go -> ?untyped_library
    """,
    "lookalikes": """
        import skins, sql
        class Saving:
            def persist(self): ...
        class Plugin(Saving):
            caption = ""
        class Form:
            caption = ""
            def persist(self): ...
        class Code:
            def verify_code(self): ...
        def familiar(): return sql.Function(), sql.Rows(), sql.Manager()
        def through_a_base(plugin):
            plugin.caption
            plugin.persist()  # persist -> ?unannotated
        def from_a_library():
            skin = skins.load()
            skin.ident, skin.shade  # ident -> skins.Skin.ident
            skins.load().splice(familiar())  # splice -> skins.Skin.splice
            skins.load().arity  # arity -> ?untyped_library
        def through_a_familiar_subclass(related):
            related.every()
            related.tally()  # tally -> ?unannotated
        def of_an_untyped_library(writer, index):
            writer.purge()  # purge -> ?unannotated
            index.compact()  # compact -> sql.Index.compact
        def mocked(code):
            code.verify_code.return_value = True  # verify_code -> ?unannotated
        def like_a_test(user):
            user.faked_email  # faked_email -> ?unannotated
        def given_by_a_test(pool):
            pool.drain()  # drain -> ?unannotated
    """,
    "common_name": "\n".join(f"class Other{number}: caption = ''" for number in range(61)),
    "suite/test_fakes": """
        import lookalikes
        class FakePool:
            faked_email = ""
            def drain(self): ...
        def pool(): return FakePool()
        lookalikes.given_by_a_test(pool())
        pool().drain()  # drain -> suite.test_fakes.FakePool.drain
    """,
    "related": """
        from fields import Field, ForeignKey, Model
        class Check(Model):
            name = ""
        class Ping(Model):
            name = ""
        class Flip(Model):
            owner = ForeignKey(Check)
            last = ForeignKey(to="related.Ping")
            outside = ForeignKey("auth.Ping")
            titled = Field("Ping")
        def notify(flip: Flip):
            flip.owner.name  # name -> related.Check.name
            flip.last.name  # name -> related.Ping.name
            flip.outside.name  # name -> ?unannotated
            flip.titled.name  # name -> ?unannotated
    """,
    "assigned_indirectly": """
        import absent
        from things import Boat, Car
        def car(): return Car()
        def boat(): return Boat()
        def by_inner_function():
            def swap():
                nonlocal vehicle
                vehicle = boat()
            vehicle = car()
            swap()
            vehicle.go()  # go -> ?ambiguous
        def after_reset():
            vehicle = car()
            def swap():
                nonlocal vehicle
                vehicle = boat()
            vehicle = car()
            swap()
            vehicle.go()  # go -> ?ambiguous
        def by_pattern(given):
            vehicle = car()
            match given:
                case [vehicle]:
                    vehicle.go()  # go -> ?unannotated
                case {"key": vehicle} if vehicle.go():  # go -> ?unannotated
                    pass
                case _:
                    vehicle.go()  # go -> things.Car.go
        def by_capture():
            vehicle = car()
            match boat():
                case vehicle:
                    vehicle.go()  # go -> things.Boat.go
        def by_handler():
            vehicle = car()
            try:
                vehicle.go()  # go -> things.Car.go
            except absent.Error as vehicle:
                vehicle.go()  # go -> ?unannotated
    """,
    "reassigned": """
        import absent, pathlib
        from things import Boat, Car
        def car(): return Car()
        def boat(): return Boat()
        def parsed(when):
            when.replace("a", "b")  # replace -> builtins.str.replace
            when = absent.parse(when)
            when.replace(tzinfo=None)  # replace -> ?missing_package
        def moved(path):
            path = pathlib.Path(path)
            path.replace("b")  # replace -> pathlib.Path.replace
        parsed("2020"), moved("a")
        def in_turn(flag):
            for vehicle in [car()]: vehicle.go()  # go -> things.Car.go
            for vehicle in [boat()]: vehicle.go()  # go -> things.Boat.go
            vehicle, *others = car(), boat()
            vehicle.go()  # go -> things.Car.go
            def later(): vehicle.go()  # go -> ?ambiguous
            vehicle = boat()
            vehicle.go()  # go -> things.Boat.go
        def in_branches(flag):
            if flag:
                first = car()
                first.go()  # go -> things.Car.go
            else:
                first = boat()
            first.go()  # go -> ?ambiguous
            second = car()
            while flag:
                second.go()  # go -> ?ambiguous
                second = boat()
            third = car()
            flag and (third := boat())
            third.go()  # go -> ?ambiguous
    """,
    "held_functions": """
        from things import Boat
        def first(vehicle): vehicle.go()  # go -> things.Boat.go
        def second(vehicle): vehicle.go()  # go -> things.Boat.go
        class Dock:
            handler = None
            greet = lambda self, vehicle: vehicle.go()  # go -> things.Boat.go
            def __init__(self): self.handler = first
            def go(self): self.handler(Boat())
        def dock(): return Dock()
        dock().on_arrival = second
        dock().on_arrival(Boat())  # on_arrival -> held_functions.second
        dock().greet(Boat())
    """,
    "missing_base": """
        import absent
        class Record(absent.Model):
            def lock(self): ...
        class Entry(Record): ...
        def entry(): return Entry()
        Entry.objects.all().lock()  # lock -> ?missing_package
        entry().save()  # save -> ?missing_package
        entry().lock()  # lock -> missing_base.Record.lock
        def view(request, name):
            request.lock()  # lock -> ?unannotated
            name.startswith("a")  # startswith -> builtins.str.startswith
    """,
    "passing_on": "import absent",
    "undeclared": """
        from loose import _private
        from passing_on import absent
        from spaced import elsewhere
        from things import made_at_run_time
        def use():
            first, second, third, fourth = _private(), made_at_run_time(), absent.make(), elsewhere.make()
            first.go()  # go -> ?untyped_library
            second.go()  # go -> ?dynamic
            third.go()  # go -> ?missing_package
            fourth.go()  # go -> ?missing_package
    """,
    "subclasses_of_a_library": """
        import accounts
        def visitor(): return accounts.visitor()
        def member(): return accounts.member()
        def use():
            member().rights()  # rights -> accounts.Rights.rights
            member().id  # id -> ?dynamic
            visitor().may("edit")  # may -> ?ambiguous
            visitor().is_staff  # is_staff -> ?ambiguous
            member().refund()  # refund -> ?dynamic
        def one(user): user.is_staff  # is_staff -> accounts.User.is_staff
        def two(user): user.is_staff  # is_staff -> accounts.User.is_staff
        one(accounts.User()), one(accounts.member())
        two(accounts.member()), two(accounts.User())
    """,
    "cycles": """
        import loose
        from things import Car
        def again(function): return loose.apply(function, function)
        again(loose.apply)
        def ping(value): return pong([value])
        def pong(value): return ping(value) if value else Car()
        def nest(value):
            while value: value = {"a": (value, [value])}.items()
        nest(ping(1))
        ping(1).go()  # go -> things.Car.go
    """,
    "suite/conftest": """
        import pytest
        from things import Boat, Car
        @pytest.fixture
        def vehicle(): return Car()
        @pytest.fixture(name="vessel")
        def make_vessel():
            yield Boat()
        @pytest.fixture
        def horn(vehicle): return vehicle.horn()
    """,
    "suite/test_land": """
        import pytest
        from things import Boat
        def test_one(vehicle, vessel, horn):
            vehicle.go()  # go -> things.Car.go
            vessel.go()  # go -> things.Boat.go
            horn.sound()  # sound -> things.Horn.sound
        @pytest.mark.parametrize("number, vehicle", [(1, Boat())])
        def test_two(number, vehicle):
            vehicle.go()  # go -> things.Boat.go
        @pytest.mark.parametrize(("number", "vehicle"), [(1, Boat()), pytest.param(2, Boat())])
        def test_names_in_a_tuple(number, vehicle):
            vehicle.go()  # go -> things.Boat.go
        @pytest.mark.parametrize(argnames="vehicle", argvalues=[Boat()])
        class TestWholeClass:
            def test_one(self, vehicle):
                vehicle.go()  # go -> things.Boat.go
        @pytest.mark.parametrize("vehicle", [Boat()], indirect=True)
        def test_indirect(vehicle):
            vehicle.go()  # go -> things.Car.go
        @pytest.mark.parametrize("options", [pytest.param({})])
        def test_wrapped(options):
            options.values  # values -> ?unannotated
    """,
    "suite/test_sea": """
        import accounts, pytest
        class FakeUser(accounts.BaseUser):
            def rights(self): ...
            def refund(self): ...
        @pytest.fixture
        def vehicle(vessel): return vessel
        def test_one(vehicle):
            vehicle.go()  # go -> things.Boat.go
    """,
}
FILES = {f"{name}.py": text for name, text in {"things": THINGS, **CASES}.items()}


@pytest.fixture
def inferred(seeded_db, tmp_path):
    def fill(index):
        with scanned(tmp_path, FILES, LIBRARIES | PYTEST) as add:
            add(index)

    with typeindex.open(seeded_db("inferred", fill)) as index:
        yield index


@pytest.mark.parametrize("case", CASES)
def test_a_members_targets(inferred, case):
    expected = {
        (number, found[1]): set(found[2].split())
        for number, line in enumerate(textwrap.dedent(CASES[case]).lstrip("\n").split("\n"), 1)
        if (found := re.search(r"# (\w+) -> (.+)", line))
    }
    query = "SELECT line, name, coalesce(target, '?' || cause), resolution FROM occurrences WHERE path = :path"
    actual = defaultdict(set)
    for line, name, outcome, resolution in rows(inferred, query, path=f"{case}.py"):
        if (line, name) in expected:
            assert resolution != "checked", f"mypy knows {name} on line {line}, so it tests nothing"
            actual[line, name].add(outcome)
    assert actual == expected


def test_each_member_has_a_target_or_a_cause_and_never_both(inferred):
    query = """SELECT DISTINCT resolution, cause IS NULL FROM occurrences
        WHERE receiver_type IS NOT NULL AND NOT is_implicit"""
    assert set(rows(inferred, query)) == {("checked", True), ("inferred", True), (None, False)}


def test_what_hides_a_member_is_named(inferred):
    query = (
        "SELECT cause, hidden_by FROM occurrences WHERE module = 'members' AND line >= 20 AND name IN ('vent', 'go')"
    )
    assert set(rows(inferred, query)) == {("missing_package", "absent"), ("untyped_library", "loose.make")}


def test_a_function_that_a_class_holds_gets_the_instance_first(inferred):
    query = "SELECT module, parameter FROM call_arguments WHERE target IN ('classes.wash', 'held_functions.second')"
    assert set(rows(inferred, query)) == {("classes", "soap"), ("held_functions", "vehicle")}
