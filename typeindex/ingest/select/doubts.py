"""What is wrong with a draft as a whole: it cannot be read at all, or it is likely to lack something."""

from collections import Counter
from collections.abc import Sequence

from typeindex.cache import data, versions
from typeindex.cache.faults import Fault
from typeindex.ingest.draft import Draft, SelectedModule
from typeindex.model.facts import FIRST_PARTY, Problem
from typeindex.model.text import counted, listed


def why_unreadable(draft: Draft) -> Problem | None:
    """Says why a draft cannot be used, if not one of its modules can be read.

    It is asked before the database is opened, so that a failure leaves no file.
    """
    errors = [problem for problem in draft.problems if problem.severity == "error"]
    blobs = [(selected.entry.data, selected.entry) for selected in draft.modules if selected.entry.data]
    for blob, entry in sorted(blobs, key=lambda pair: pair[0].size):
        try:
            content = blob.read()
            data.identify(content)
            data.decode(content, entry.cache_version)
        except Fault as fault:
            errors.append(entry.with_version_hint(fault).problem(blob.where))
        else:
            return None
    if not errors:
        return Fault("it holds no module; run mypy on the project to fill it", "empty").problem(draft.where)
    first = errors[0]
    if len(errors) == 1:
        return first
    if all(error.reason == first.reason for error in errors):
        return Fault(first.reason, first.code).problem(draft.where)
    reason = f"none of its {counted(len(errors), 'module')} can be read. The first is {first.path}: {first.reason}"
    return Fault(reason, first.code).problem(draft.where)


def doubts(modules: Sequence[SelectedModule], problems: Sequence[Problem], draft: Draft) -> list[Problem]:
    """Warnings about the modules that could be read, beyond the `problems` that are known."""
    where, is_scan = draft.where, draft.workspace is not None
    metas = [selected.entry.meta for selected in modules if selected.entry.meta]
    unknown = {meta.mypy_version for meta in metas if versions.is_unknown(meta.mypy_version, meta.cache_version)}
    reasons = [
        ("unknown_version", f"{versions.unknown_hint(version)}. Its entries were read with the newest known layout")
        for version in sorted(unknown)
    ]
    if metas and not is_scan and not any(selected.origin == FIRST_PARTY for selected in modules):
        reasons.append(("no_first_party", _why_no_first_party(Counter(meta.mypy_version for meta in metas))))
    accounted = {problem.module for problem in problems if problem.severity == "error" or problem.code == "stale"}
    accounted |= {selected.entry.module for selected in modules}
    absent = sorted({item.imported for meta in metas for item in meta.imports if not item.is_suppressed} - accounted)
    if absent:
        reasons.append(("missing_dependency", f"its modules import others that it lacks: {listed(absent, 5)}"))
    return [Problem(where, None, "warning", code, reason) for code, reason in reasons]


def _why_no_first_party(mypy_versions: Counter[str]) -> str:
    ((version, _),) = mypy_versions.most_common(1)
    if versions.release(version) < versions.CACHES_ERRORS:
        why = f"mypy {version} caches no module that has a type error, nor any that imports one"
    else:
        why = "mypy met a blocking error, or checked only installed packages, or entries were removed"
    return f"no first-party module was found: {why}. `typeindex scan` indexes source despite errors"
