"""The protocol: the only module that imports the SDK."""

import inspect
from collections.abc import Mapping
from importlib.metadata import version
from threading import Event
from typing import Any

import anyio
import anyio.to_thread
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from pydantic import BaseModel

from typeindex.api.index import Index
from typeindex.mcp.arguments import Tool
from typeindex.mcp.replies import Reply, as_json
from typeindex.mcp.resources import INSTRUCTIONS, RESOURCES
from typeindex.mcp.tools import TOOLS, call

SECONDS: float = 50
"""How long a tool may take. Many clients give up after a minute, without a word to the assistant."""
_MARKDOWN = "text/markdown"


def serve(index: Index) -> None:
    """Answers requests until standard input is closed."""
    server = create_server(index)
    index.close()  # Until the first request, so that the file can be replaced.

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)


def create_server(index: Index) -> Server[Any]:
    async def call_tool(_: object, request: types.CallToolRequestParams) -> types.CallToolResult:
        if request.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. Use one of: {', '.join(TOOLS)}.")
        outcome = await _in_time(index, TOOLS[request.name], request.arguments or {})
        if isinstance(outcome, str):
            return types.CallToolResult(content=[types.TextContent(type="text", text=outcome)], is_error=True)
        fields = outcome.model_dump()
        text = types.TextContent(type="text", text=as_json(fields))
        return types.CallToolResult(content=[text], structured_content=fields)

    return Server(
        "typeindex",
        version=version("typeindex"),
        instructions=INSTRUCTIONS.format(database="SQLite" if index.internal.is_sqlite else "PostgreSQL"),
        on_list_tools=_list_tools,
        on_call_tool=call_tool,
        on_list_resources=_list_resources,
        on_read_resource=_read_resource,
    )


async def _in_time(index: Index, tool: type[Tool], arguments: Mapping[str, object]) -> Reply | str:
    """Runs a tool in a thread, so that other requests are answered meanwhile, until it is cancelled or too late."""
    abandoned = Event()
    try:
        with anyio.move_on_after(SECONDS):
            return await anyio.to_thread.run_sync(call, index, tool, arguments, abandoned, abandon_on_cancel=True)
    finally:
        abandoned.set()
    return (
        f"the {tool.tool_name} tool took more than {SECONDS:g} seconds, and was stopped. Ask a narrower question, "
        "or have the user run the command, which has no limit."
    )


async def _list_tools(*_: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[_described(tool) for tool in TOOLS.values()])


def _described(tool: type[Tool]) -> types.Tool:
    return types.Tool(
        name=tool.tool_name,
        description=inspect.getdoc(tool),
        input_schema=_json_schema(tool),
        output_schema=_json_schema(Reply),
        annotations=types.ToolAnnotations(
            read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
        ),
    )


def _json_schema(model: type[BaseModel]) -> dict[str, Any]:
    """The JSON schema, without the titles and the docstring, which would cost an assistant's attention for nothing."""
    schema = model.model_json_schema()
    for each in (schema, *schema["properties"].values()):
        each.pop("title", None)
    del schema["description"]
    # A tool's own arguments come before those that it inherits.
    own = inspect.get_annotations(model)
    schema["properties"] = dict(sorted(schema["properties"].items(), key=lambda item: item[0] not in own))
    return schema


async def _list_resources(*_: object) -> types.ListResourcesResult:
    return types.ListResourcesResult(
        resources=[
            types.Resource(uri=uri, name=resource.name, description=resource.description, mime_type=_MARKDOWN)
            for uri, resource in RESOURCES.items()
        ]
    )


async def _read_resource(_: object, request: types.ReadResourceRequestParams) -> types.ReadResourceResult:
    if request.uri not in RESOURCES:
        raise MCPError(types.INVALID_PARAMS, f"There is no such resource. Use one of: {', '.join(RESOURCES)}.")
    text = "\n".join(RESOURCES[request.uri].lines()) + "\n"
    return types.ReadResourceResult(
        contents=[types.TextResourceContents(uri=request.uri, text=text, mime_type=_MARKDOWN)]
    )
