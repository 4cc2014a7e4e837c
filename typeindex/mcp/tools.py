"""The table of tools, and one call from its arguments to its reply or its error, in the tool's own words."""

import re
from collections.abc import Mapping
from threading import Event
from typing import Final

from typeindex.api.index import Index
from typeindex.errors import TypeIndexError
from typeindex.log import logger
from typeindex.mcp.arguments import Tool
from typeindex.mcp.changes import DiffTool, ImpactTool
from typeindex.mcp.questions import (
    CallsTool,
    HierarchyTool,
    ProjectsTool,
    ReachTool,
    ReferencesTool,
    SearchTool,
    ShowTool,
)
from typeindex.mcp.replies import Reply, reply, shortened
from typeindex.mcp.sql import SqlTool
from typeindex.model.text import storable

TOOLS: Final[Mapping[str, type[Tool]]] = {
    tool.tool_name: tool
    for tool in (
        ProjectsTool,
        SearchTool,
        ShowTool,
        ReferencesTool,
        CallsTool,
        ReachTool,
        HierarchyTool,
        DiffTool,
        ImpactTool,
        SqlTool,
    )
}

_ERROR_CHARACTERS: Final = 3_000
_ARGUMENT: Final = re.compile(r"`([a-z_]+?)_?=(?:True|False)?`")
_WORDING: Final = {
    "`snapshots=`": "`projects`",
    "`target=`": "--db",
    "`scan`": "`typeindex scan`",
    "`refs --lines`": "The `references` tool, with `lines`,",
    "`typeindex snapshots`": "The `projects` tool, with `history`,",
    "`typeindex cookbook`": "The resource typeindex://cookbook",
}


def call(index: Index, tool: type[Tool], arguments: Mapping[str, object], abandoned: Event) -> Reply | str:
    """Runs a tool, and gives its reply or the message of an error. It soon ends once it is `abandoned`."""
    try:
        asked = tool.called_with(arguments)
        with index.internal.serving(abandoned):
            found = asked.ask(index)
        found = found._replace(notes=[_worded(note, tool) for note in found.notes])
        return reply(found, asked.offset, asked.limit, tool.fewer_rows, tool.shorter_values)
    except TypeIndexError as error:
        return shortened(_worded(str(error), tool), _ERROR_CHARACTERS)
    except Exception as error:
        # Only our own errors are known to hold no password.
        logger.info("the %s tool failed: %s", tool.tool_name, index.internal.traceback_of(error))
        return (
            f"typeindex failed with {type(error).__name__}, which is a bug in it. `typeindex mcp -v` logs the details."
        )


def _worded(message: str, tool: type[Tool]) -> str:
    """Rewords a message with the tool's arguments. One that the tool lacks becomes a flag, for the user to give."""
    for phrase, own in {**tool.wording, **_WORDING}.items():
        message = message.replace(phrase, own)
    message, names = storable(message), tool.argument_names()
    return _ARGUMENT.sub(lambda m: f"`{m[1]}`" if m[1] in names else f"--{m[1].replace('_', '-')}", message)
