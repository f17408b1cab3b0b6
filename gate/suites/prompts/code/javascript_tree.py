"""JavaScript as a tree of Python's `ast` nodes, so that one reader serves both languages.

What has no counterpart becomes a call to an unknown function, or a branch, and so is never taken
for a constant. It runs through `gate.sandbox`, since the parser is written in C.
"""

import ast
import re
from typing import Any

import tree_sitter_typescript as grammars
from tree_sitter import Language, Node, Parser

from gate.errors import InputError
from gate.suites.prompts.code import javascript_literals as literals
from gate.suites.prompts.code import javascript_uses as uses
from gate.suites.prompts.code.constants import NotConstant
from gate.suites.prompts.code.javascript_uses import mentions, parts, text

_FUNCTION = re.compile(r"(generator_|arrow_)?function(_declaration|_expression)?|method_definition")
_TYPES = re.compile(r"type_(?!assertion).*|interface_declaration|.*_signature")


def read_tree(source: str, path: str) -> Any:
    """A node's `span` is its bytes in the source. A name's `assigns` means that it is declared
    elsewhere, and its `use` is what the code does to it. A template keeps its `written` texts."""
    # The TSX grammar reads JavaScript too. Only TypeScript's <Type>value needs the other one.
    typescript = path.lower().endswith("ts")
    grammar = grammars.language_typescript() if typescript else grammars.language_tsx()
    root = Parser(Language(grammar)).parse(source.encode()).root_node
    if broken := next((node for node in (root, *root.children) if node.is_error), None):
        line = broken.start_point[0] + 1
        raise InputError("cannot be parsed. Correct its syntax.", file=path, line=line)
    return _new("Module", body=_all(parts(root)), lineno=1)


def _new(kind: str, **fields: Any) -> Any:
    node = getattr(ast, kind).__new__(getattr(ast, kind))
    vars(node).update(fields)
    return node


def _name(name: str, context: type[ast.expr_context] = ast.Load, **fields: Any) -> Any:
    return _new("Name", id=name, ctx=context(), **fields)


def _call(function: Any, *args: Any) -> Any:
    return _new("Call", func=function, args=list(args), keywords=[])


def _unknown(*inner: Any) -> Any:
    return _call(_name(""), *inner)


def _branch(body: list[Any], *stores: Any) -> Any:
    return _new("If", test=_unknown(*stores), body=body, orelse=[], stands_in=True)


def _block(node: Node | None) -> list[Any]:
    if node and node.type in ("statement_block", "else_clause"):
        return [one for part in parts(node) for one in _block(part)]
    return _all([node] if node else [])


def _assign(name: str, value: Any, **fields: Any) -> Any:
    """The name may be marked `is_const` or `is_export`."""
    return _new("Assign", targets=[_name(name, ast.Store, **fields)], value=value)


def _import(module: Node, name: str, local: str) -> Any:
    """The name "" is the whole module."""
    return ast.ImportFrom(text(module)[1:-1], [ast.alias(name, local)], 0)


def _all(nodes: list[Node]) -> list[Any]:
    found = [_convert(node) for node in nodes if not _TYPES.fullmatch(node.type)]
    return [one for item in found for one in (item if isinstance(item, list) else [item])]


def _one(node: Node | None) -> Any:
    found = _all([node] if node else [])
    return found[0] if len(found) == 1 else _unknown(*found)


def _convert(node: Node) -> Any:
    try:
        found = _statement(node) or _expression(node) or _operation(node)
    except RecursionError:
        found = _unknown(*(_name(text(name)) for name in mentions(node)))
    except (NotConstant, ValueError, IndexError, OverflowError):
        found = None
    if not found or (node.has_error and node.type in ("template_string", "variable_declarator")):
        inner = _all(parts(node)) if not found else found if isinstance(found, list) else [found]
        found = _branch(inner)
    for one in found if isinstance(found, list) else [found]:
        one.__dict__ = {"lineno": node.start_point[0] + 1, "span": node.byte_range, **vars(one)}
    return found


def _statement(node: Node) -> Any:
    field, inner = node.child_by_field_name, parts(node)
    match node.type:
        case "lexical_declaration" | "variable_declaration":
            return _all(inner)
        case "expression_statement":
            found = _one(inner[0])
            return found if isinstance(found, ast.stmt) else ast.Expr(found)
        case "variable_declarator":
            return _declare(inner[0], field("value"))
        case "public_field_definition":
            return _assign(text(field("name")), _one(field("value")))
        case "if_statement":
            return ast.If(_one(inner[0]), _block(inner[1]), _block(field("alternative")))
        case "return_statement":
            return ast.Return(_one(inner[0] if inner else None))
        case "import_statement" | "export_statement":
            return _imports_and_exports(node)
        case "for_in_statement" | "catch_clause":
            names = mentions(field("left") or field("parameter") or node.children[0])
            stores = [_name(text(name), ast.Store, assigns=not field("kind")) for name in names]
            return _branch(_all(inner), *stores)
        case "class_declaration" | "abstract_class_declaration" | "class":
            bases = _all([part for part in inner if part.type == "class_heritage"])
            name, body = text(field("name")), _all(parts(inner[-1]))
            return _new("ClassDef", name=name, bases=bases, body=body, decorator_list=[])
    return _function(node) if _FUNCTION.fullmatch(node.type) else None


def _function(node: Node) -> Any:
    """A parameter's `annotation` holds its default."""
    field, args, body = node.child_by_field_name, [], []
    listed, code = field("parameters"), parts(node)[-1]
    for index, one in enumerate(parts(listed) if listed else parts(node)[:1]):
        pattern = one.child_by_field_name("pattern") or one
        name, default = text(pattern), one.child_by_field_name("value")
        name = name if pattern.type == "identifier" else f"${index}"
        args.append(_new("arg", arg=name, annotation=default and _one(default)))
        body += [] if pattern.type == "identifier" else _unpack(pattern, f"${index}")
    body += _all(parts(code)) if code.type == "statement_block" else [ast.Return(_one(code))]
    in_object = node.parent and node.parent.type == "object"
    named = node.type.endswith(("declaration", "definition")) and not in_object
    name, arguments = text(field("name")) * named, _new("arguments", args=args, posonlyargs=[])
    return _new("FunctionDef", name=name, args=arguments, body=body, decorator_list=[])


def _declare(pattern: Node, value: Node | None) -> Any:
    if value and re.fullmatch(r"""require\(["'][^"']+["']\)""", text(value)):
        module = parts(parts(value)[-1])[0]
        return [_import(module, key, name) for name, key in _keys(pattern).items() if key != "?"]
    if pattern.type == "identifier":
        is_const = text(pattern.parent and pattern.parent.parent).startswith("const")
        return _assign(text(pattern), _one(value), is_const=is_const)
    if value and value.type == "identifier":
        return _unpack(pattern, text(value))
    return [ast.Expr(_one(value)), *_unpack(pattern, "")]


def _keys(pattern: Node) -> dict[str, str]:
    """The key that each name of a pattern takes, or "?" if it is not as simple as that."""
    keys = {text(name): "?" * (name != pattern) for name in mentions(pattern)}
    for part in parts(pattern) if pattern.type == "object_pattern" else ():
        if simple := re.fullmatch(r"(\w+)(?:\s*:\s*(\w+))?", text(part)):
            keys[simple[2] or simple[1]] = simple[1]
    return keys


def _unpack(pattern: Node, whole: str) -> list[Any]:
    return [
        _assign(name, ast.Subscript(_name(whole), ast.Constant(key), ast.Load()))
        for name, key in _keys(pattern).items()
    ]


def _imports_and_exports(node: Node) -> Any:
    field = node.child_by_field_name
    module, declared = field("source"), field("declaration")
    if declared:
        is_default = any(child.type == "default" for child in node.children)
        name = text(declared.child_by_field_name("name"))
        return _all([declared]) + [_assign("default", _name(name))] * is_default
    if value := field("value"):
        return _assign("default", _one(value))
    names = {}
    for part in (part for clause in parts(node) for part in parts(clause) if clause != module):
        for item in parts(part) if part.type == "named_imports" else [part]:
            words = re.findall(r"[\w$]+", text(item)) or [""]
            is_whole = "*" in text(item) or text(part.parent).startswith("*")
            key = "default" if item.type == "identifier" else words[0]
            names[words[-1]] = "" if is_whole else key
    if module:
        names = names or ({"*": "*"} if node.type == "export_statement" else {})
        return [_import(module, key, name) for name, key in names.items()] or ast.Pass()
    return [_assign(a, _name(b), is_export=True) for a, b in names.items() if a != b] or ast.Pass()


def _expression(node: Node) -> Any:
    field, inner = node.child_by_field_name, parts(node)
    context = ast.Store if uses.is_target(node) else ast.Load
    match node.type:
        case "string" | "template_string":
            return _string(node)
        case "number" | "true" | "false" | "null" | "property_identifier":
            return ast.Constant(text(node) if "_" in node.type else literals.scalar(text(node)))
        case kind if kind in (*uses.NAMES, "this"):
            return _name(text(node), context, assigns=True, use=uses.follow(node))
        case kind if kind in (*uses.WRAPPERS, "await_expression", "computed_property_name"):
            return _one(inner[-1 if kind == "type_assertion" else 0])
        case "call_expression" | "new_expression":
            return _invocation(node)
        case "array" if not re.search(r"[\[,],", "".join(c.type[0] for c in node.children)):
            return ast.List(_all(inner), ast.Load())
        case "spread_element":
            return ast.Starred(_one(inner[0]), ast.Load())
        case "object":
            values = [_one(part.child_by_field_name("value") or part) for part in inner]
            return ast.Dict([_key(part) for part in inner], values)
        case "member_expression" if text(inner[0]) in ("exports", "module.exports"):
            return _name(text(inner[-1]), context, assigns=True, is_export=True)
        case "member_expression" if inner[0].type == "this" or _is_called(node):
            owner, name = _one(inner[0]), text(field("property"))
            return _new("Attribute", value=owner, attr=name, ctx=context(), use=uses.follow(node))
        case kind if kind in uses.MEMBERS:
            return ast.Subscript(_one(inner[0]), _one(inner[-1]), context())
    return None


def _operation(node: Node) -> Any:
    inner = parts(node)
    match node.type, text(node.child_by_field_name("operator")):
        case "binary_expression", "+":
            return _sum(node)
        case "binary_expression", "&&":
            return ast.IfExp(_one(inner[0]), _one(inner[1]), ast.Constant(""))
        case "binary_expression", "||" | "??":
            return ast.BoolOp(ast.Or(), _all(inner))
        case "sequence_expression", _ if text(inner[0]) == "0":  # As compilers call an import.
            return _one(inner[-1])
        case "binary_expression", "===" | "==":
            return ast.Compare(_one(inner[0]), [ast.Eq()], [_one(inner[1])])
        case "unary_expression", "!":
            return ast.UnaryOp(ast.Not(), _one(inner[0]))
        case "ternary_expression", _:
            return ast.IfExp(*map(_one, inner[:3]))
        case "augmented_assignment_expression", "+=":
            return ast.AugAssign(_one(inner[0]), ast.Add(), _one(inner[1]))
        case "assignment_expression", _:
            name = text(inner[0]).removeprefix("module.")
            if name == f"exports.{text(inner[1])}" or re.match(r"exports\..*= void 0$", text(node)):
                return ast.Pass()
            if name == "exports":
                return _assign("default", _one(inner[1]), is_export=True)
            return _new("Assign", targets=[_one(inner[0])], value=_one(inner[1]))
    return None


def _invocation(node: Node) -> Any:
    function, given = parts(node)[0], node.child_by_field_name("arguments")
    if given and given.type == "template_string":
        return _new("Call", func=_one(function), args=[_one(given)], keywords=[], tag=True)
    args = _all(parts(given) if given else [])
    return args[0] if text(function) == "Object.freeze" else _call(_one(function), *args)


def _sum(node: Node) -> Any:
    """A long sum is a text, and would be nested too deep."""
    terms = [node]
    while text(terms[0].child_by_field_name("operator")) == "+" and terms[0].type == node.type:
        terms[:1] = parts(terms[0])
    if len(terms) > 20:
        values = [_new("FormattedValue", value=_one(one), conversion=-1) for one in terms]
        return _new("JoinedStr", values=values)
    return ast.BinOp(_one(parts(node)[0]), ast.Add(), _one(parts(node)[1]))


def _is_called(node: Node) -> bool:
    return bool(node.parent and node.parent.child_by_field_name("function") == node)


def _key(part: Node) -> Any:
    if part.type in uses.NAMES:
        return ast.Constant(text(part))
    key = part.child_by_field_name("key") or part.child_by_field_name("name")
    return _one(key) if key else None


def _string(node: Node) -> Any:
    written, inner = uses.template_parts(node)
    texts = [ast.Constant(literals.join_surrogates(literals.unescape(one))) for one in written]
    values = [_new("FormattedValue", value=_one(one), conversion=-1) for one in inner]
    both = [one for pair in zip(texts, [*values, None], strict=True) for one in pair if one]
    return _new("JoinedStr", values=both, written=written) if text(node)[0] == "`" else texts[0]
