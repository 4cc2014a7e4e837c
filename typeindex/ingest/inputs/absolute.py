"""Makes a job's paths absolute, for a cluster's worker, which has another current folder."""

from dataclasses import replace
from pathlib import Path

from typeindex.ingest.inputs.kinds import ArchiveInput, CacheInput, Input, Job, LooseInput, ScanInput
from typeindex.scan.records import ScanRequest
from typeindex.source.files import is_folder, is_regular


def for_any_folder(job: Job) -> Job:
    return replace(job, input=_input(job.input), options=replace(job.options, current_folder=Path.cwd()))


def _input(given: Input) -> Input:
    match given:
        case CacheInput(folders, root):
            return CacheInput({python: folder.absolute() for python, folder in folders.items()}, root.absolute())
        case LooseInput(files):
            return LooseInput(tuple(file.absolute() for file in files))
        case ArchiveInput(file):
            return ArchiveInput(file.absolute())
        case ScanInput(request):
            return ScanInput(_request(request))
    return given


def _request(request: ScanRequest) -> ScanRequest:
    project = request.path and (request.path if is_folder(request.path) else request.path.parent)

    def located(paths: tuple[Path, ...]) -> tuple[Path, ...]:
        """A path starts at the current folder if only that has it. Otherwise it starts at the project."""
        return tuple(
            path.absolute() if project is None or (path.exists() and not (project / path).exists()) else path
            for path in paths
        )

    wanted = request.requirement
    return replace(
        request,
        path=request.path and request.path.absolute(),
        requirement=str(Path(wanted).absolute())
        if wanted and wanted.endswith(".whl") and is_regular(Path(wanted))
        else wanted,
        env=request.env and request.env.absolute(),
        roots=located(request.roots),
        requirements=located(request.requirements),
        constraints=located(request.constraints),
    )
