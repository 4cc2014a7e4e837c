"""What a snapshot was made from, and by which rules.

The digest of the inputs must not depend on how typeindex reads them: it is how a later release knows the same input.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from typeindex.db import tables
from typeindex.ingest.draft import Draft
from typeindex.model import rules
from typeindex.model.facts import FIRST_PARTY, Problem
from typeindex.model.rules import Rules
from typeindex.source.distributions import Distribution


def rules_for(draft: Draft) -> Rules:
    writers = (selected.entry.meta.mypy_version for selected in draft.modules if selected.entry.meta)
    return replace(rules.RULES, schema=int(tables.REVISION), mypy=next(writers, "") if draft.workspace else "")


def inputs_digest(
    draft: Draft,
    content_digests: Mapping[str, str],
    distributions: Mapping[int, Distribution],
    problems: Sequence[Problem],
) -> str:
    """A scan is made from sources and dependencies; a cache, from its entries and what lay on disk beside it."""
    own = [selected for selected in draft.modules if selected.origin == FIRST_PARTY]
    sources = sorted(selected.entry.meta.source_hash for selected in own if selected.entry.meta)
    parts: list[object] = [sources, sorted({tuple(found) for found in distributions.values()})]
    if draft.workspace:
        parts.append(sorted(selected.path for selected in own))
    else:
        unread = sorted(problem.path for problem in problems if problem.code in ("no_source", "source_mismatch"))
        parts += [sorted(content_digests.items()), draft.reads_sources, unread]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
