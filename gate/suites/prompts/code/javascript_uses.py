"""What a piece of JavaScript may do to the names that it mentions."""

from collections.abc import Iterator

from tree_sitter import Node

from gate.suites.prompts.code.constants import Access

NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
WRAPPERS = (
    "as_expression",
    "non_null_expression",
    "parenthesized_expression",
    "satisfies_expression",
    "type_assertion",
)
MEMBERS = ("member_expression", "subscript_expression")
_ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression")
_PATTERNS = ("array_pattern", "object_pattern", "pair_pattern", "rest_pattern")
_DEFAULTS = ("assignment_pattern", "object_assignment_pattern")
_READING_CALLS = ("Array.isArray", "JSON.stringify", "Object.keys", "String", "console.log")
_COPYING_CALLS = ("Array.from", "Object.entries", "Object.values", "Set")
_COPYING_METHODS = ("at", "concat", "entries", "includes", "indexOf", "join", "slice", "toSorted")
_VISITING_METHODS = ("every", "filter", "find", "findIndex", "flatMap", "forEach", "map", "some")


def text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def template_parts(node: Node) -> tuple[list[str], list[Node]]:
    """A string's texts as they are written, and the expressions between them."""
    source, start, texts = node.text or b"", 1, []
    gaps = [part for part in node.named_children if part.type == "template_substitution"]
    for gap in gaps:
        texts.append(source[start : gap.start_byte - node.start_byte].decode())
        start = gap.end_byte - node.start_byte
    return [*texts, source[start:-1].decode()], [parts(gap)[0] for gap in gaps]


def mentions(statement: Node) -> Iterator[Node]:
    """Each name in the code, leaving out its types."""
    pending = [statement]
    while pending:
        node = pending.pop()
        if node.type in NAMES:
            yield node
        elif node.type != "type_query":
            pending += node.named_children


def is_target(node: Node) -> bool:
    """Whether the code assigns to this name or member, declares it with `var`, or deletes it."""
    while (parent := node.parent) and parent.type in WRAPPERS:
        node = parent
    if parent is None:
        return False
    if parent.type == "variable_declarator":
        is_var = parent.parent is not None and parent.parent.type == "variable_declaration"
        return is_var and parent.child_by_field_name("name") == node
    if parent.type in (*_ASSIGNMENTS, *_DEFAULTS, "for_in_statement"):
        return parent.child_by_field_name("left") == node
    deletes = parent.type == "unary_expression" and text(parent.child(0)) == "delete"
    return deletes or parent.type in (*_PATTERNS, "update_expression")


def follow(node: Node) -> tuple[tuple[str | None, ...], Access]:
    """The keys that the code looks up in this value, and what it then does with the result."""
    keys: list[str | None] = []
    while (parent := node.parent) and parent.type in (*WRAPPERS, *MEMBERS):
        if parent.type in MEMBERS:
            key = text(parent.child_by_field_name("property")) or None
            if parent.child_by_field_name("object") != node:
                return (), Access.READS
            if is_target(parent):
                return tuple(keys), Access.MAY_CHANGE
            if parent.parent and parent.parent.child_by_field_name("function") == parent:
                return tuple(keys), _method_access(key, parent.parent)
            keys.append(key)
        node = parent
    return tuple(keys), _access(node, parent) if parent else Access.MAY_CHANGE


def _method_access(name: str | None, call: Node) -> Access:
    # A callback's third parameter is the array itself.
    arguments = parts(call.children[-1])
    short = all(
        argument.type == "arrow_function" and text(argument).partition("=>")[0].count(",") < 2
        for argument in arguments
    )
    harmless = name in _COPYING_METHODS or (name in _VISITING_METHODS and short)
    return Access.TAKES_ITEMS if harmless else Access.MAY_CHANGE


def _access(node: Node, parent: Node) -> Access:
    match parent.type:
        case "template_substitution" | "unary_expression":
            tagged = parent.parent and parent.parent.parent
            if not (tagged and tagged.child_by_field_name("arguments") == parent.parent):
                return Access.READS
        case "binary_expression":
            if text(parent.child_by_field_name("operator")) not in ("&&", "||", "??"):
                return Access.READS
        case "spread_element" | "for_in_statement":
            return Access.TAKES_ITEMS
        case "variable_declarator" if parent.children[0].type in _PATTERNS:
            return Access.TAKES_ITEMS
        case "variable_declarator" | "assignment_expression" if parent.children[0] == node:
            return Access.READS
        case "arguments" if parent.parent:
            function = text(parts(parent.parent)[0])
            if function in (*_READING_CALLS, *_COPYING_CALLS):
                return Access.READS if function in _READING_CALLS else Access.TAKES_ITEMS
    return Access.MAY_CHANGE
