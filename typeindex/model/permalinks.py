"""Where a snapshot's own files can be read on the web."""

import json
from typing import NamedTuple, Self


class Permalinks(NamedTuple):
    """The commit that holds a snapshot's first-party files just as they were scanned, except the `edited` ones."""

    repository: str
    """`host/path`, without a scheme or credentials. The host has its port if the remote is an HTTPS one."""
    commit: str
    folder: str
    """Where the snapshot's paths start in the repository. Empty for its top."""
    edited: tuple[str, ...]
    """The paths whose lines may differ from the commit's: changed, untracked, linked, or in a submodule."""

    @classmethod
    def parse(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(fields["repository"], fields["commit"], fields["folder"], tuple(fields["edited"]))

    def __str__(self) -> str:
        return json.dumps(self._asdict())
