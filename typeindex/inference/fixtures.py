"""pytest's fixtures and parameters: what the parameters of a test get."""

import ast
from collections.abc import Iterator, Mapping
from typing import Final

from typeindex.frameworks.pytest import FixtureRule
from typeindex.inference.cells import Cell, Instance
from typeindex.inference.program import OwnFunction, Program
from typeindex.model import flow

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


class Fixtures:
    """Finds the fixtures of one program. `paths` has the file of each of its modules."""

    def __init__(self, program: Program, paths: Mapping[str, str]) -> None:
        self._program = program
        self._rule = FixtureRule[OwnFunction](paths, program.definitions.ancestors)
        for module, function in self._functions():
            for decorator in self._decorators(module, function, "fixture"):
                self._rule.add(function.flow.fullname or "", _literal(decorator, "name"), function)

    def _functions(self) -> Iterator[tuple[str, OwnFunction]]:
        for module, own in self._program.flows.items():
            yield from ((module, OwnFunction(it, self._program.cells[module])) for it in own.functions if it.fullname)

    def _decorators(self, module: str, function: OwnFunction, name: str) -> list[flow.Step]:
        return [self._program.step(module, ref) for last, ref in function.flow.decorators if last == name]

    def connect(self) -> None:
        """Gives each parameter of a test or a fixture its values."""
        for module, function in self._functions():
            is_test = (function.flow.fullname or "").rpartition(".")[2].startswith("test")
            if not (is_test or self._decorators(module, function, "fixture")):
                continue
            listed = dict(self._listed(module, function))
            for parameter in function.flow.parameters:
                if parameter.variable is not None and not parameter.has_default:
                    values = listed.get(parameter.name) or self._values(module, function, parameter.name)
                    self._program.network.pour(values, function.cells[parameter.variable])

    def _listed(self, module: str, test: OwnFunction) -> Iterator[tuple[str, Cell]]:
        """The parameters that `parametrize` names, each with its values."""
        items_of = self._program.calls.items_of
        for decorator in self._decorators(module, test, "parametrize"):
            if isinstance(decorator, flow.Call) and decorator.arguments[1:] and (text := _literal(decorator, None)):
                names, cases = text.replace(",", " ").split(), items_of(test.cells[decorator.arguments[1].value])
                yield from ((name, items_of(cases, at) if names[1:] else cases) for at, name in enumerate(names))

    def _values(self, module: str, user: OwnFunction, name: str) -> Cell:
        program = self._program
        if fixture := self._rule.find(module, user.flow.fullname or "", name):
            returned = [fixture.flow.result, *(fixture.flow.parameters[at].variable for at in fixture.flow.passed_on)]
            result = program.network.joined(fixture.cells[ref] for ref in returned if ref is not None)
            return program.calls.items_of(result) if fixture.flow.is_generator else program.calls.awaited(result)
        is_provided = name in _PROVIDED and program.definitions.class_(_PROVIDED[name])
        return program.network.constant(Instance(_PROVIDED[name])) if is_provided else program.network.nothing


def _literal(call: flow.Step, keyword: str | None) -> str | None:
    """The string that a decorator gets under a keyword, or else as its first argument."""
    arguments = call.arguments if isinstance(call, flow.Call) else ()
    source = next((each.literal for each in arguments if each.keyword == keyword), None)
    return ast.literal_eval(source) if source and source.startswith(("'", '"')) else None
