"""pytest's fixtures and parameters: what the parameters of a test get."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Final

from typeindex.frameworks.pytest import FixtureRule
from typeindex.inference.cells import Cell, Instance, Value
from typeindex.inference.program import OwnFunction, Program
from typeindex.model import flow
from typeindex.model.secrets import strings_in

_PROVIDED: Final = {
    "cache": "_pytest.cacheprovider.Cache",
    "caplog": "_pytest.logging.LogCaptureFixture",
    **dict.fromkeys(("capfd", "capfdbinary", "capsys", "capsysbinary"), "_pytest.capture.CaptureFixture"),
    "monkeypatch": "_pytest.monkeypatch.MonkeyPatch",
    "pytestconfig": "_pytest.config.Config",
    "pytester": "_pytest.pytester.Pytester",
    "recwarn": "_pytest.recwarn.WarningsRecorder",
    "request": "_pytest.fixtures.SubRequest",
    "tmp_path": "pathlib.Path",
    "tmp_path_factory": "_pytest.tmpdir.TempPathFactory",
    "tmpdir": "_pytest._py.path.LocalPath",
    **dict.fromkeys(("client", "admin_client"), "django.test.client.Client"),
    "rf": "django.test.client.RequestFactory",
    "mocker": "pytest_mock.plugin.MockerFixture",
}
"""The class of each fixture that pytest and its commonest plugins bring."""
_WRAPPED_CASE: Final = "_pytest.mark.structures.ParameterSet"
"""What `pytest.param` gives. The test gets the values inside it."""


class Fixtures:
    """Finds the fixtures of one program. `paths` has the file of each of its modules."""

    def __init__(self, program: Program, paths: Mapping[str, str]) -> None:
        self._program = program
        self._rule = FixtureRule[OwnFunction](paths, program.definitions.ancestors)
        for module, function in self._functions():
            for decorator in self._decorators(module, function.flow.decorators, "fixture"):
                names = _strings(_argument(decorator, None, "name"))
                self._rule.add(function.flow.fullname or "", next(iter(names), None), function)

    def _functions(self) -> Iterator[tuple[str, OwnFunction]]:
        for module, own in self._program.flows.items():
            yield from ((module, OwnFunction(it, self._program.cells[module])) for it in own.functions if it.fullname)

    def _decorators(self, module: str, decorators: Iterable[tuple[str, flow.Ref]], name: str) -> list[flow.Step]:
        return [self._program.step(module, ref) for last, ref in decorators if last == name]

    def connect(self) -> None:
        """Gives each parameter of a test or a fixture its values."""
        for module, function in self._functions():
            is_test = (function.flow.fullname or "").rpartition(".")[2].startswith("test")
            if not (is_test or self._decorators(module, function.flow.decorators, "fixture")):
                continue
            listed = dict(self._listed(module, function))
            for parameter in function.flow.parameters:
                if parameter.variable is not None and not parameter.has_default:
                    values = listed.get(parameter.name) or self._values(module, function, parameter.name)
                    self._program.network.pour(values, function.cells[parameter.variable])

    def _listed(self, module: str, test: OwnFunction) -> Iterator[tuple[str, Cell]]:
        """The parameters that `parametrize` names, each with its values."""
        network, items_of = self._program.network, self._program.calls.items_of

        def plain_case(value: Value) -> Cell:
            is_wrapped = isinstance(value, Instance) and value.class_name == _WRAPPED_CASE
            return network.nothing if is_wrapped else network.constant(value)

        for decorator in self._decorators(module, [*test.flow.decorators, *test.flow.class_decorators], "parametrize"):
            given, values = _argument(decorator, 0, "argnames"), _argument(decorator, 1, "argvalues")
            if given is None or values is None:
                continue
            names = " ".join(_strings(given)).replace(",", " ").split()
            # The values for an indirect name go to its fixture, and the test gets what that returns.
            indirect = _argument(decorator, 2, "indirect")
            to_fixtures = (_strings(indirect) or names) if indirect and indirect.literal != "False" else []
            cases = network.mapped(items_of(test.cells[values.value]), plain_case)
            is_unpacked = len(names) > 1 or (given.literal or "").startswith(("(", "["))
            for position, name in enumerate(names):
                if name not in to_fixtures:
                    yield name, items_of(cases, position) if is_unpacked else cases

    def _values(self, module: str, user: OwnFunction, name: str) -> Cell:
        program = self._program
        if fixture := self._rule.find(module, user.flow.fullname or "", name):
            returned = [fixture.flow.result, *(fixture.flow.parameters[at].variable for at in fixture.flow.passed_on)]
            result = program.network.joined(fixture.cells[ref] for ref in returned if ref is not None)
            return program.calls.items_of(result) if fixture.flow.is_generator else program.calls.awaited(result)
        is_provided = name in _PROVIDED and program.definitions.class_(_PROVIDED[name])
        return program.network.constant(Instance(_PROVIDED[name])) if is_provided else program.network.nothing


def _argument(decorator: flow.Step, position: int | None, keyword: str) -> flow.Passed | None:
    """What a decorator gets for the parameter with that position and name."""
    for at, passed in enumerate(decorator.arguments if isinstance(decorator, flow.Call) else ()):
        if passed.keyword == keyword or (passed.kind == "positional" and at == position):
            return passed
    return None


def _strings(argument: flow.Passed | None) -> list[str]:
    """The strings in an argument that is a literal."""
    return list(strings_in(argument.literal)) if argument and argument.literal else []
