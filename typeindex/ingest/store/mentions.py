"""Rebuilds `ti_type_mention` from the stored types, when the rule for their mentions has changed.

A type is stored under a digest of its tree alone, so decoding a module anew would find it there and leave it.
"""

import sys
from collections import defaultdict
from functools import cache
from typing import Final

from sqlalchemy import Connection, delete, select

from typeindex.db import tables as t
from typeindex.db.writer import counter
from typeindex.ingest.rows.types import TypeRows
from typeindex.ingest.store.transactions import Transactions
from typeindex.log import stage
from typeindex.model import rules
from typeindex.model.types import Type

_COUNTER: Final = "mention_rules"


def rebuild_outdated_mentions(transactions: Transactions) -> None:
    with transactions.reading() as connection:
        if not _are_outdated(connection):
            return
    with stage("file the stored types by newer rules"), transactions.writing(shared=False) as writer:
        if _are_outdated(writer.connection):
            rows = _stored_types(writer.connection)
            writer.connection.execute(delete(t.type_mention))
            mentions = [
                (type_id, name, relation)
                for type_id, found in sorted(rows.by_id.items())
                if not found.is_fragment
                for name, relation in found.mentions.items()
            ]
            writer.insert(t.type_mention, mentions)
            writer.set_counter(_COUNTER, rules.RULES.mentions)


def _are_outdated(connection: Connection) -> bool:
    return (counter(connection, _COUNTER) or rules.Rules().mentions) < rules.RULES.mentions


def _stored_types(connection: Connection) -> TypeRows:
    node, edge = t.type_.c, t.type_arg.c
    heads = {type_id: (kind, name) for type_id, kind, name in connection.execute(select(node.id, node.kind, node.name))}
    args = defaultdict(list)
    for type_id, arg_id in connection.execute(select(edge.type_id, edge.arg_id).order_by(edge.type_id, edge.position)):
        args[type_id].append(arg_id)

    @cache
    def tree(type_id: int) -> Type:
        return Type(*heads[type_id], tuple(map(tree, args[type_id])))

    rows = TypeRows()
    rows.rows_left = sys.maxsize  # The limit is for one module.
    for type_id in heads:
        rows.id(tree(type_id))
    return rows
