"""Which of a scan's files its commit holds. A work tree can be at a commit and still differ from it."""

import posixpath

from typeindex.cache.meta import source_matches
from typeindex.ingest.draft import Draft, SelectedModule
from typeindex.ingest.inputs.kinds import Job, ScannedInput
from typeindex.ingest.inputs.projects import web_address
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.model.permalinks import Permalinks
from typeindex.scan import revisions
from typeindex.scan.edits import is_blob
from typeindex.source.files import read_regular


def find_permalinks(job: Job, draft: Draft) -> Permalinks | None:
    """Finds where a scan's files can be read on the web.

    Gives None unless it scanned a repository with a remote, whose commit holds some of the files.
    """
    place, commit = job.input.place if isinstance(job.input, ScannedInput) else None, job.options.git_commit
    if not place or not commit or not (repository := web_address(place.work_tree)):
        return None
    own = [module for module in draft.modules if module.origin == FIRST_PARTY and module.path.endswith(PYTHON_SUFFIXES)]
    by_name = {posixpath.join(place.folder, module.path): module for module in own}
    blobs = revisions.blob_ids(place.work_tree, commit, by_name)
    edited = sorted(module.path for name, module in by_name.items() if not _is_blob(module, blobs.get(name)))
    return Permalinks(repository, commit, place.folder, tuple(edited)) if len(edited) < len(by_name) else None


def _is_blob(module: SelectedModule, blob_id: str | None) -> bool:
    """Whether mypy read what git has stored under that id."""
    content, meta = read_regular(module.file), module.entry.meta
    if blob_id is None or content is None or meta is None or not source_matches(meta.source_hash, content):
        return False
    return is_blob(content, blob_id)
