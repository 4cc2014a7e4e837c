"""Compares an index with what mypy itself loads from the same cache.

    python tests/support/oracle.py CACHE_PYTHON_FOLDER DB

The cache must be in the installed mypy's default format, and be the index's only current snapshot.
Nothing here imports typeindex: mypy decodes, and the type text is written anew from its specification.
"""

import re
import sqlite3
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

# mypy's modules import each other in a cycle that only this one can enter.
from mypy import types as t  # isort: skip
from mypy import nodes as n
from mypy.cache import ReadBuffer
from mypy.fixup import NodeFixer
from mypy.modules_state import modules_state

MODULE_DUNDERS = {"__name__", "__doc__", "__file__", "__package__", "__path__", "__annotations__", "__spec__"}
BOUND_BY_PYTHON = {"__new__": "staticmethod", "__init_subclass__": "classmethod", "__class_getitem__": "classmethod"}
QUERIES = {
    "symbols": "SELECT module, fullname, kind, type FROM symbols",
    "mros": "SELECT module, class_fullname, position, ancestor FROM mros",
    "bases": "SELECT module, class_fullname, position, base_type FROM bases",
    "returns": "SELECT module, fullname, overload_index, return_type FROM functions",
    "arguments": (
        "SELECT module, function_fullname, overload_index, position, name, kind, has_default, type FROM arguments"
    ),
}


def load(folder):
    modules = modules_state.modules
    fixer = modules_state.node_fixer = NodeFixer(modules, False)
    for path in sorted(Path(folder).glob("cache*.db")):
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as store:
            for (data,) in store.execute("SELECT data FROM files2 WHERE path LIKE '%.data.ff'"):
                tree = n.MypyFile.read(ReadBuffer(data))
                modules[tree.fullname] = tree
    for tree in modules.values():
        fixer.visit_symbol_table(tree.names)
    for name in ("str_type", "function_type", "int_type", "bool_type", "object_type"):
        if shared := getattr(t.instance_cache, name):
            shared.accept(fixer.type_fixer)
    return modules


def union(texts):
    return " | ".join(sorted(set(texts), key=lambda text: (text == "None", text))) or "Never"


def alternatives(type_):
    if isinstance(type_, t.UnionType):
        return [text for item in type_.items for text in alternatives(item)]
    if isinstance(type_, t.TypeType) and not type_.is_type_form:
        return [f"type[{text}]" for text in alternatives(type_.item)]
    return [show(type_)]


def applied(name, arguments):
    return f"{name}[{', '.join(map(show, arguments))}]" if arguments else name


def show(type_):
    match type_:
        case t.AnyType() | t.UnboundType() | t.DeletedType():
            return "Any"
        case t.NoneType():
            return "None"
        case t.UninhabitedType():
            return "Never"
        case t.TypeType() if type_.is_type_form:
            return f"TypeForm[{show(type_.item)}]"
        case t.UnionType() | t.TypeType():
            return union(alternatives(type_))
        case t.TypeAliasType():
            return applied(type_.alias.fullname, type_.args)
        case t.Instance() if type_.type.fullname == "builtins.tuple" and type_.args:
            return f"builtins.tuple[{show(type_.args[0])}, ...]"
        case t.Instance():
            return applied(type_.type.fullname, type_.args)
        case t.TupleType() if type_.partial_fallback.type.fullname != "builtins.tuple":
            return show(type_.partial_fallback)
        case t.TupleType():
            return applied("builtins.tuple", type_.items) if type_.items else "builtins.tuple[()]"
        case t.TypedDictType() if type_.is_anonymous():
            keys = (f"{key!r}: {key_text(type_, key)}" for key in sorted(type_.items))
            return f"TypedDict[{{{', '.join(keys)}}}]"
        case t.TypedDictType():
            return show(type_.fallback)
        case t.LiteralType():
            return f"Literal[{literal(type_)}]"
        case t.UnpackType():
            return f"*{show(type_.type)}"
        case t.ParamSpecType() if type_.flavor != t.ParamSpecFlavor.BARE:
            return bare(type_) + (".args" if type_.flavor == t.ParamSpecFlavor.ARGS else ".kwargs")
        case t.ParamSpecType():
            return concatenate(parameter_texts(type_.prefix), bare(type_))
        case t.TypeVarLikeType():
            return bare(type_)
        case t.Parameters():
            # mypy keeps no flag for `...` here, only its two nameless parameters.
            last = parameters(type_)[-2:]
            return shape(type_, all(name is None and text in ("Any", None) for name, _, _, text in last))
        case t.FunctionLike() if type_.items and type_.is_type_obj():
            first = type_.items[0]
            return f"type[{show(first.instance_type or first.ret_type)}]"
        case t.CallableType():
            return f"Callable[{shape(type_, type_.is_ellipsis_args)}, {result(type_, type_.ret_type) or 'Any'}]"
        case t.Overloaded():
            return applied("Overload", type_.items)
    raise TypeError(f"no text for {type(type_).__name__}")


def bare(variable):
    return variable.name.split(".")[-1]


def key_text(typed_dict, key):
    text = show(typed_dict.items[key])
    text = text if key in typed_dict.required_keys else f"NotRequired[{text}]"
    return f"ReadOnly[{text}]" if key in typed_dict.readonly_keys else text


def literal(type_):
    if isinstance(type_.value, t.SentinelValue):
        return type_.value.fullname
    if type_.is_enum_literal():
        return f"{type_.fallback.type.fullname}.{type_.value}"
    if type_.fallback.type.fullname == "builtins.bytes":
        return repr(type_.value.encode("latin-1").decode("unicode_escape").encode("latin-1"))
    return repr(type_.value)


def annotation(type_):
    is_missing = type_ is None or (isinstance(type_, t.AnyType) and type_.type_of_any == t.TypeOfAny.unannotated)
    return None if is_missing else show(type_)


def result(callable_, returns):
    guard = callable_.type_guard or callable_.type_is
    if not guard:
        return annotation(returns)
    text = f"{'TypeGuard' if callable_.type_guard else 'TypeIs'}[{show(guard)}]"
    return show(returns).replace("builtins.bool", text)


def parameters(callable_):
    """The name, kind, default and type of each. A FuncDef stands for its own missing type."""
    names, kinds = callable_.arg_names, callable_.arg_kinds
    texts = [annotation(item) for item in getattr(callable_, "arg_types", [None] * len(kinds))]
    if getattr(callable_, "unpack_kwargs", False):
        texts[-1] = f"Unpack[{texts[-1]}]"
    found = []
    for position, kind in enumerate(kinds):
        if kind.is_positional():
            rest = zip(names[position:], kinds[position:], strict=True)
            is_nameless = any(name is None and later.is_positional() for name, later in rest)
            word = "positional_only" if is_nameless else "positional_or_keyword"
        else:
            word = {n.ARG_STAR: "var_positional", n.ARG_STAR2: "var_keyword"}.get(kind, "keyword_only")
        found.append((names[position], word, kind.is_optional(), texts[position]))
    return found


def parameter_texts(callable_):
    texts = []
    for name, kind, has_default, text in parameters(callable_):
        text, default = text or "Any", "Default" if has_default else ""
        # mypy drops even the keyword-only names of some dunder methods.
        named = f"{text}, {name!r}" if name else text
        forms = {
            "positional_only": f"DefaultArg({text})" if has_default else text,
            "positional_or_keyword": f"{default}Arg({named})",
            "keyword_only": f"{default}NamedArg({named})",
            "var_positional": f"VarArg({text})",
            "var_keyword": f"KwArg({text})",
        }
        texts.append(forms[kind])
    return texts


def concatenate(texts, rest):
    return f"Concatenate[{', '.join([*texts, rest])}]" if texts else rest


def shape(callable_, is_ellipsis):
    texts = parameter_texts(callable_)
    if callable_.arg_kinds[-2:] == [n.ARG_STAR, n.ARG_STAR2]:
        star = callable_.arg_types[-2]
        if is_ellipsis:
            return concatenate(texts[:-2], "...")
        if isinstance(star, t.ParamSpecType):
            return concatenate(texts[:-2], bare(star))
    return f"[{', '.join(texts)}]"


def written_return(function):
    if function.type is None:
        return None
    returns = function.type.ret_type
    if function.is_coroutine and not function.is_async_generator and isinstance(returns, t.Instance):
        returns = returns.args[2]
    elif function.is_awaitable_coroutine and isinstance(returns, t.Instance):
        returns = returns.args[3]  # mypy wraps what `@types.coroutine` is given in an AwaitableGenerator.
    return result(function.type, returns)


def is_left_out(name, owner):
    if isinstance(owner, n.MypyFile) and name in MODULE_DUNDERS:
        return True
    return name in ("_NT", "_DT") or name.startswith("__mypy-") or re.search(r"-redefinition\d*$", name)


class Facts:
    """What mypy holds, in the shape of QUERIES."""

    def __init__(self, modules):
        self.rows = {fact: [] for fact in QUERIES}
        for self.module, tree in modules.items():
            self.scope(tree, self.module)

    def add(self, fact, *row):
        self.rows[fact].append((self.module, *row))

    def scope(self, owner, prefix):
        info = owner if isinstance(owner, n.TypeInfo) else None
        keys = info.typeddict_type.items if info and info.typeddict_type else {}
        for key, type_ in keys.items():
            self.add("symbols", f"{prefix}.{key}", "attribute", show(type_))
        for name, symbol in owner.names.items():
            node, fullname = symbol.node, f"{prefix}.{name}"
            if is_left_out(name, owner) or name in keys or node is None or isinstance(node, n.MypyFile):
                continue
            # mypy's own rule for what is defined here, rather than imported.
            if node.fullname != fullname and "." in node.fullname:
                continue
            if isinstance(node, n.TypeInfo):
                self.class_(node, fullname)
            elif isinstance(node, n.TypeAlias):
                self.add("symbols", fullname, "alias", show(node.target))
            elif isinstance(node, n.TypeVarLikeExpr):
                self.add("symbols", fullname, "type_variable", None)
            elif not isinstance(node, n.Var):
                self.function(node, name, fullname, info)
            elif not node.is_suppressed_import:
                is_member = info and info.is_enum and name in info.enum_members
                kind = "enum_member" if is_member else "attribute" if info else "variable"
                self.add("symbols", fullname, kind, annotation(node.type))

    def class_(self, info, fullname):
        self.add("symbols", fullname, "class", None)
        for position, ancestor in enumerate(info.mro):
            self.add("mros", fullname, position, ancestor.fullname)
        for position, base in enumerate(info.bases):
            self.add("bases", fullname, position, show(base))
        self.scope(info, fullname)

    def function(self, node, name, fullname, info):
        is_overloaded = isinstance(node, n.OverloadedFuncDef) and bool(node.items) and not node.is_property
        items = [node]
        if isinstance(node, n.OverloadedFuncDef):
            items = node.items if is_overloaded else node.items[:1] or [node.impl] * bool(node.impl)
        functions = [item.func if isinstance(item, n.Decorator) else item for item in items]
        first = functions[0] if functions else node
        if not info:
            kind = "function"
        elif first.is_property or (items and isinstance(items[0], n.Decorator) and items[0].var.is_property):
            kind = "property"
        elif first.is_class or first.is_static:
            kind = "classmethod" if first.is_class else "staticmethod"
        else:
            kind = BOUND_BY_PYTHON.get(name, "method")
        if kind == "property":
            text = written_return(first)
        elif not any(function.type for function in functions):
            text = None
        else:
            texts = [show(f.type) if f.type else f"Callable[[{', '.join(parameter_texts(f))}], Any]" for f in functions]
            text = f"Overload[{', '.join(texts)}]" if is_overloaded else texts[0]
        self.add("symbols", fullname, kind, text)
        for number, function in enumerate(functions):
            index = number if is_overloaded else None
            self.add("returns", fullname, index, written_return(function))
            for position, parameter in enumerate(parameters(function.type or function)):
                self.add("arguments", fullname, index, position, *parameter)


def connect(target):
    if re.match("postgres(ql)?://", target):
        import psycopg

        return psycopg.connect(target)
    return sqlite3.connect(f"{Path(target).resolve().as_uri()}?mode=ro", uri=True)


def main(folder, target):
    modules = load(folder)
    if not modules:
        sys.exit(f"{folder} holds no cache in mypy's default format")
    facts = Facts(modules).rows
    print(f"modules: {len(modules)} loaded")
    differences = 0
    with closing(connect(target)) as connection:
        for fact, query in QUERIES.items():
            theirs, ours = Counter(facts[fact]), Counter(connection.execute(query).fetchall())
            lines = [(row, "only mypy") for row in theirs - ours] + [(row, "only index") for row in ours - theirs]
            for row, side in sorted(lines, key=repr):
                print(f"{side}: {fact} {row!a}")
            print(f"{fact}: {theirs.total()} compared")
            differences += len(lines)
    print(f"differences: {differences}")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
