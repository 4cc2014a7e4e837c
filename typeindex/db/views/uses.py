"""The view of which code uses which definition."""

from typeindex.db import tables as t
from typeindex.db.views.common import Col, Links, View


def uses(links: Links) -> View:
    c = t.use.c
    return links.view(
        "uses",
        "a use of a definition by the code of a module with `has_uses`; `module` is the user's",
        links.with_details().join(t.use, c.set_id == t.snapshot_module.c.use_set_id),
        Col("user_fullname", c.user_fullname, "The outermost function; a class, for its bases; or else the module."),
        Col(
            "used",
            c.used,
            "The `fullname` of the definition, or a module. A name that leads to neither stays as it is written.",
        ),
    )
