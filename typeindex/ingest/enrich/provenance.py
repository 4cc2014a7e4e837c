"""What a snapshot was made from, and by which rules.

The digest of the inputs must not depend on how typeindex reads them: it is how a later release knows the same input.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from typeindex.db import tables
from typeindex.ingest.draft import Draft, Inputs
from typeindex.model import rules
from typeindex.model.facts import FIRST_PARTY, Problem
from typeindex.model.rules import Rules


def rules_for(draft: Draft) -> Rules:
    writers = (selected.entry.meta.mypy_version for selected in draft.modules if selected.entry.meta)
    current = replace(rules.RULES, schema=int(tables.REVISION), mypy=next(writers, "") if draft.workspace else "")
    return replace(current, code=0) if draft.workspace and draft.workspace.only_api else current


def inputs_of(draft: Draft, content_digests: Mapping[str, str], problems: Sequence[Problem]) -> Inputs:
    """Describes what a snapshot was made from.

    A scan is made from sources and dependencies; a cache, from its entries and what lay on disk beside it.
    """
    own = [selected for selected in draft.modules if selected.origin == FIRST_PARTY]
    sources = sorted(selected.entry.meta.source_hash for selected in own if selected.entry.meta)
    if draft.workspace:
        return Inputs(sources, [sorted(selected.path for selected in own)])
    unread = sorted(problem.path for problem in problems if problem.code in ("no_source", "source_mismatch"))
    return Inputs(sources, [sorted(content_digests.items()), draft.reads_sources, unread])
