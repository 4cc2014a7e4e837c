"""The blocks and statements of mypy's tree, whose own visitors cannot be subclassed once they are compiled."""

from collections.abc import Iterable, Iterator

from mypy.nodes import Block, Decorator, OverloadedFuncDef, Statement


def blocks_of(node: Statement) -> Iterator[Block]:
    for name in ("defs", "body", "bodies", "handlers", "else_body", "finally_body"):
        part = getattr(node, name, None)
        yield from part if isinstance(part, list) else [part] if part else []


def statements_in(body: Iterable[Statement]) -> Iterator[Statement]:
    """The statements at any depth, in no order."""
    pending = list(body)
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Decorator):
            pending.append(node.func)
        elif isinstance(node, OverloadedFuncDef):
            pending += [*node.items, *([node.impl] if node.impl else [])]
        else:
            pending += [statement for block in blocks_of(node) for statement in block.body]
