"""Runs a scan: from a folder, a package's name or a requirement to a cache that an ingest can read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from typeindex.log import stage
from typeindex.model.facts import Problem
from typeindex.model.text import storable
from typeindex.scan.checker import Checker
from typeindex.scan.kept import kept_folder, temporary_folder
from typeindex.scan.layout import find_entry_points, is_test
from typeindex.scan.messages import Finished, JournalCode, cache_in, read_journal
from typeindex.scan.records import Layout, Meanwhile, ScanRequest
from typeindex.scan.target import find_target
from typeindex.source.workspace import Workspace


@contextmanager
def scanning(
    request: ScanRequest,
    key: str = "",
    scratch: Path | None = None,
    meanwhile: Meanwhile | None = None,
    may_be_put_off: bool = False,
) -> Iterator[Workspace]:
    """Runs mypy on what a request names, and gives the workspace, which lasts as long as the context.

    `key` names the project for the kept cache, which otherwise goes by where the project is. Temporary folders are
    made in `scratch`. `meanwhile` is called during each run of mypy, if the scan is cold and has no time limit.
    If it `may_be_put_off`, it raises `PutOff` where it would wait for another scan.
    """
    deadline = request.deadline()
    with stage("layout and environment"):
        target = find_target(request, deadline)
    layout, environment, places = target.layout, target.environment, target.places
    source_digest = target.source_digest  # Before mypy reads them, so that an edit in between counts as a later one.
    is_kept = request.use_cache and not target.request.only_api
    with kept_folder(*target.kept_under(key), scratch) if is_kept else temporary_folder(scratch) as folder:
        checker = Checker(target.check_request(folder.path), places, folder, target.subject)
        finished = checker.run(deadline, meanwhile, may_be_put_off)
        journal = read_journal(folder.path)
        yield Workspace(
            places=places,
            subject=target.subject,
            package=target.package,
            version=target.version,
            cache=cache_in(folder.path) / finished.python,
            files=checker.files,
            own_modules=finished.own_modules,
            blanked=frozenset(map(Path, checker.request.blanked)),
            code=JournalCode(journal),
            is_test=lambda file, module: is_test(layout, file, module),
            editable=environment.editable,
            problems=(
                *layout.problems,
                *_refused_links(finished, layout),
                *environment.problems,
                *target.version_warnings,
                *checker.problems,
            ),
            notes=(*layout.notes, *environment.notes),
            entry_points=find_entry_points(layout, target.is_installed),
            packages=environment.packages,
            unfound={module: journal.unfound_by(module) for module in finished.own_modules},
            imports=journal.walked_imports(),
            inference_inputs=journal.inference_inputs(),
            stand_ins={name: module for module in finished.own_modules if (name := journal.stand_in_of(module))},
            source_digest=source_digest,
            recipe=str(target.recipe(key, journal)),
            only_api=target.request.only_api,
        )


def _refused_links(finished: Finished, layout: Layout) -> Iterator[Problem]:
    """Warns of the refused links that the layout has not reported, such as the ones that git ignores."""
    known = {problem.path for problem in layout.problems}
    for link, reason in finished.refused_links:
        path = storable(link.removeprefix(f"{layout.top.resolve()}/"))
        if path not in known:
            yield Problem(path, None, "warning", "passed_over", reason)
