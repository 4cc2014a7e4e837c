"""The view of the packages that projects declare or have."""

from typeindex.db import tables as t
from typeindex.db.views.common import Col, View, selecting

_ROW = "a package that the project declares or has, imported or not"


def with_history() -> tuple[View, View]:
    c = t.dependency.c
    columns = [
        Col("project", t.project.c.name, "The project's name."),
        Col("snapshot_id", c.snapshot_id, "The snapshot."),
        Col("name", c.name, "The package's name in lower case, with `-` for `_` and `.`."),
        Col("version", c.version, "The version that it has; else the one that it pins; else NULL."),
        Col("requirement", c.requirement, "As the project declares it, such as `click>=8`; NULL if it does not."),
        Col("is_direct", c.is_direct, "The project declares it. One that only a lock or another package names is not."),
        Col(
            "is_imported",
            c.is_imported,
            "First-party code imports it, or for a stubs package its library. NULL if that is unknown, as when the "
            "package could not be had and some import is missing.",
        ),
        Col(
            "source",
            c.source,
            "What gave the version: `lock`, `resolved` (from requirements), `environment` or `checkout`. NULL if the "
            "package could not be had, or was only lent.",
        ),
        Col(
            "types",
            c.types,
            "`stubs` if a stubs package describes it, or if it is one; else `inline` if it ships `py.typed`; else "
            "`none`, which is also so if it could not be had.",
        ),
        Col("stubs_name", c.stubs_name, "The stubs package that describes it; else NULL."),
        Col("stubs_version", c.stubs_version, "The version of that."),
        Col("is_optional", c.is_optional, "Only extras, groups, files for development or examples bring it in."),
        Col(
            "needed_by",
            c.needed_by,
            "The project's other packages that need it, with spaces between; or NULL.",
        ),
        Col(
            "import_names",
            c.import_names,
            "Its top-level modules, such as `yaml`, with spaces between. If it was not had, those that fit its name.",
        ),
    ]
    source = t.dependency.join(t.snapshot, t.snapshot.c.id == c.snapshot_id)
    query = selecting(columns, source.join(t.project, t.project.c.id == t.snapshot.c.project_id))
    current = View("dependencies", _ROW, columns, query.where(t.snapshot.c.is_current))
    return current, View("dependencies_history", _ROW, columns, query, is_history=True)
