"""Runs inference over a project."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection

from typeindex.definitions.catalog import Catalog
from typeindex.definitions.lookup import Definitions, Target
from typeindex.definitions.variants import ModuleList
from typeindex.inference.findings import Finding
from typeindex.inference.fixtures import Fixtures
from typeindex.inference.guesses import guess_classes
from typeindex.inference.program import Program
from typeindex.inference.targets import findings_of, values_of_receivers
from typeindex.model import flow
from typeindex.model.code import InferenceInput
from typeindex.model.flow import ModuleFlow
from typeindex.model.snapshot_sets import SnapshotSet


class _CachedDefinitions(Definitions):
    """Remembers what `find_member` gives. That is safe for a single snapshot, where a name has one variant."""

    def __init__(self, catalog: Catalog, snapshots: SnapshotSet) -> None:
        super().__init__(catalog, snapshots)
        self._members: dict[tuple[str, tuple[str, ...]], Target | None] = {}

    def find_member(self, class_name: str, *names: str) -> Target | None:
        if (key := (class_name, names)) not in self._members:
            self._members[key] = super().find_member(class_name, *names)
        return self._members[key]


def infer_in_snapshot(
    connection: Connection,
    module_ids: Iterable[int],
    inputs: Mapping[str, InferenceInput],
    paths: Mapping[str, str],
    tests: Iterable[str],
) -> dict[str, list[Finding]]:
    """The findings of each module that has open members.

    `module_ids` are all the snapshot's stored modules. The mappings are by the names of the project's own.
    `tests` names those that are tests.
    """
    held = ModuleList(connection, module_ids)
    flows = {module: ModuleFlow.unpacked(inputs[module].flow) for module in sorted(inputs)}
    program = Program(_CachedDefinitions(Catalog(held), held.everywhere), flows, tests)
    _expect_names(program)
    for module in program.flows:
        program.connect(module)
    Fixtures(program, paths).connect()
    program.network.settle()
    before_guesses = values_of_receivers(program)
    guess_classes(program)
    open_calls = {module: given.open_calls for module, given in inputs.items() if given.has_open_members}
    findings = findings_of(program, open_calls, before_guesses)
    program.close()
    return findings


def _expect_names(program: Program) -> None:
    """Says which definitions the flows name, so that they are loaded together."""
    catalog = program.definitions.catalog
    steps = [step for own in program.flows.values() for step in own.steps]
    shapes = [step.shape for step in steps if isinstance(step, flow.Declared | flow.Narrowed)]
    for _, _, arguments in shapes:
        shapes += arguments
    program.members.expect([*(name for _, name, _ in shapes), *program.members.own_classes])
    names = sorted({step.fullname for step in steps if isinstance(step, flow.Global)})
    catalog.expect_definitions(names)
    catalog.modules.expected.update(names)
    program.definitions.expect_symbols(list(map(program.definitions.definition, names)))
