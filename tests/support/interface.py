"""All that typeindex offers, as the lines of tests/data/interface.txt: `KIND NAME: PART PART ...`."""

import dataclasses
import inspect
import re
import tempfile
from pathlib import Path

import click

import typeindex
from support import ROOT
from support.released import releases
from typeindex.cli.main import cli
from typeindex.db.views import all_views
from typeindex.mcp.replies import Reply
from typeindex.mcp.resources import RESOURCES
from typeindex.mcp.tools import TOOLS
from typeindex.quality.check import read_rules
from typeindex.quality.examples import example_names
from typeindex.web.app import create_app

LISTING = ROOT / "tests/data/interface.txt"

# These gain parts at the end only. The parts of other kinds have no order.
_ORDERED = ("view", "export", "recipe", "rule", "positional", "columns")
# A page of each kind, in a frozen index.
_PAGES = (
    "/",
    "/project/shop",
    "/diff?old=kiln@1.0&new=kiln@2.0",
    "/search?q=fire",
    "/name/kiln.Kiln?project=kiln",
    "/sql?q=SELECT+project+FROM+snapshots",
    "/projects",
    "/snapshots",
    "/package/kiln",
    "/upgrade?old=kiln@1.0&to=kiln@2.0",
    "/slots?project=shop",
    "/annotate?project=shop",
    "/unused?project=shop",
    "/imports?project=shop",
)


def offered(index):
    """The parts of each thing. `index` is a frozen one, on which recipes, rules and pages are tried."""
    views = {f"view {view.name}": [column.name for column in view.columns] for view in all_views()}
    return dict([*_commands(cli), *views.items(), *_api(), *_queries(index), *_pages(index), *_tools()])


def offered_today():
    with tempfile.TemporaryDirectory() as folder:
        file = releases()[-1].restore_file(Path(folder, "index.db"))
        with typeindex.open(file) as index:
            index.upgrade()
            return list(offered(index).items())


def _commands(group, prefix=""):
    if not prefix:
        yield "program typeindex", _flags(group)
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from _commands(command, f"{prefix}{name} ")
            continue
        yield f"command {prefix}{name}", _flags(command)
        for parameter in command.params:
            if isinstance(parameter.type, click.Choice):
                yield f"choices {prefix}{name} {parameter.opts[-1]}", list(parameter.type.choices)


def _flags(command):
    return [flag for option in command.params for flag in (*option.opts, *option.secondary_opts) if flag[0] == "-"]


def _api():
    for name in typeindex.__all__:
        kind = getattr(typeindex, name)
        fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
        yield f"export {name}", [field.name for field in fields]
    yield "function open", list(inspect.signature(typeindex.open).parameters)
    for name, method in inspect.getmembers(typeindex.Index, inspect.isfunction):
        if not name.startswith("_"):
            parameters = list(inspect.signature(method).parameters.values())[1:]
            yield f"method {name}", [parameter.name for parameter in parameters]
            if positional := [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]:
                yield f"positional {name}", positional


def _queries(index):
    queries = {f"recipe {recipe.name}": (recipe.sql, recipe.parameters) for recipe in index.cookbook()}
    for rule in read_rules([], example_names()):
        queries[f"rule {rule.name}"] = rule.sql, dict.fromkeys(re.findall(r"(?<![:\w]):(\w+)", rule.sql), "shop")
    for name, (sql, parameters) in queries.items():
        with index.sql(sql, parameters) as found:
            yield name, list(found.columns)
        if parameters:
            yield f"parameters {name}", list(parameters)


def _pages(index):
    app = create_app(index)
    for rule in sorted(app.url_map.iter_rules(), key=str):
        yield "route " + re.sub(r"<[^>]*>", "*", rule.rule), []
    for url in _PAGES:
        response = app.test_client().get(f"{url}{'&' if '?' in url else '?'}format=json")
        assert response.status_code == 200, (url, response.text)
        yield f"twin {url}", list(response.json)
        for key, table in response.json["tables"].items():
            yield f"twin {url} {key}", list(table)
            if table["rows"]:
                yield f"twin {url} {key} row", list(table["rows"][0])


def _tools():
    yield "mcp resources", list(RESOURCES)
    yield "mcp reply", list(Reply.model_fields)
    for name, tool in TOOLS.items():
        arguments = tool.model_json_schema()["properties"]
        yield f"tool {name}", list(arguments)
        for argument, schema in arguments.items():
            for form in (schema, schema.get("items", {}), *schema.get("anyOf", ())):
                if "enum" in form:
                    yield f"choices tool {name} {argument}", form["enum"]
        for form, columns in tool.columns.items():
            yield f"columns tool {name} {form}", list(columns)


def as_lines(things):
    return [" ".join([f"{name}:", *parts]) for name, parts in things]


def read_listing(path=LISTING):
    """Names with their parts. A thing that has grown may have several lines."""
    lines = [line.partition(":") for line in path.read_text("utf-8").splitlines()]
    return [(name, parts.split()) for name, _, parts in lines]


def not_within(things, others):
    """The lines for those of `things` that none of `others` holds whole."""
    return as_lines(
        (name, parts)
        for name, parts in things
        if not any(name == other and _holds(name, more, parts) for other, more in others)
    )


def _holds(name, more, parts):
    return more[: len(parts)] == parts if name.split()[0] in _ORDERED else set(parts) <= set(more)
