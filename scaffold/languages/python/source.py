"""Parse the imports, definitions and module references of one Python file."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, TypeVar

from scaffold.languages.import_graph import STAR_IMPORT, ImportReference
from scaffold.languages.memoize import memoize_per_run
from scaffold.languages.python.syntax_fallback import downgrade_python_syntax
from scaffold.languages.syntax import get_dotted_name, get_string_literal, parse_python

Node = TypeVar("Node", bound=ast.AST)
DefinitionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_MISSING_IMPORT_ERROR = re.compile(r"\b(Import|ModuleNotFound|Attribute)Error\b")
_DYNAMIC_DEFINITION = re.compile(
    rb"(globals|locals|vars)\(\)(\.update|\.setdefault|\[[^\n]*\] *=[^=])|sys\.modules\[|\bexec\("
)
_DOTTED_NAME = re.compile(r"\.*\w+(\.\w+)*")
_LEAF_FIELDS = {"ctx", "op", "ops", "id", "attr", "kind", "type_comment", "arg", "name"}
_CHILD_FIELDS = {
    node_type: tuple(field for field in node_type._fields if field not in _LEAF_FIELDS)
    for node_type in vars(ast).values()
    if isinstance(node_type, type)
    and issubclass(node_type, ast.AST)
    and node_type is not ast.Constant
}


class PythonBinding(NamedTuple):
    """A name that an import binds."""

    name: str
    reference: ImportReference
    statement: ast.Import | ast.ImportFrom
    alias: ast.alias


class PythonSource:
    def __init__(self, content: bytes, tree: ast.Module, *, is_exact: bool) -> None:
        self.content = content
        self.tree = tree
        self.is_exact = is_exact  # False if syntax newer than this interpreter's was left out.

    def find_nodes(self, node_type: type[Node]) -> list[Node]:
        return self._nodes_by_type[node_type]  # type: ignore[return-value]

    @cached_property
    def bindings(self) -> list[PythonBinding]:
        return [binding for node in self._imports for binding in self._iter_bindings(node)]

    @cached_property
    def references(self) -> list[ImportReference]:
        imported = [binding.reference for binding in self.bindings]
        modules = [reference._replace(names=()) for reference in imported]
        references = (
            *modules,
            *imported,
            *self._iter_attribute_references(),
            *self._iter_string_references(),
            *self._iter_star_references(),
        )
        return list(dict.fromkeys(references))

    @cached_property
    def top_level_statements(self) -> list[ast.AST]:
        """The statements that run on import, at any depth of `if`, `try` and the like."""
        return list(_iter_statements(self.tree, into_definitions=False))

    @cached_property
    def defined_names(self) -> frozenset[str]:
        """Module-level names, apart from those that imports bind."""
        names = {name for node in self.top_level_statements for name in _find_defined_names(node)}
        global_statements = (node for node in self._statements if isinstance(node, ast.Global))
        return frozenset(names.union(*(node.names for node in global_statements)))

    @cached_property
    def top_level_bindings(self) -> list[PythonBinding]:
        top_level = set(self.top_level_statements)
        return [binding for binding in self.bindings if binding.statement in top_level]

    @property
    def has_dynamic_names(self) -> bool:
        """Whether the module may define names at run time that static analysis misses."""
        hooks = {"__getattr__", "__path__"}
        if hooks & {*self.defined_names, *(binding.name for binding in self.top_level_bindings)}:
            return True
        return _DYNAMIC_DEFINITION.search(self.content) is not None

    @cached_property
    def declared_exports(self) -> frozenset[str] | None:
        """The names in `__all__`, or None unless it is a single literal list or tuple."""
        assignments = [
            node for node in self.top_level_statements if "__all__" in _find_defined_names(node)
        ]
        value = getattr(assignments[0], "value", None) if len(assignments) == 1 else None
        if not isinstance(value, ast.List | ast.Tuple) or self.content.count(b"__all__.") > 0:
            return None
        names = [text for item in value.elts if (text := get_string_literal(item))]
        return frozenset(names) if len(names) == len(value.elts) else None

    @cached_property
    def _statements(self) -> list[ast.AST]:
        return list(_iter_statements(self.tree, into_definitions=True))

    @property
    def _imports(self) -> list[ast.Import | ast.ImportFrom]:
        return [node for node in self._statements if isinstance(node, ast.Import | ast.ImportFrom)]

    @cached_property
    def _nodes_by_type(self) -> dict[type, list[ast.AST]]:
        """All nodes by type. This takes a third of the time of `ast.walk`."""
        nodes_by_type: dict[type, list[ast.AST]] = defaultdict(list)
        nodes: list[ast.AST] = [self.tree]
        for node in nodes:
            nodes_by_type[type(node)].append(node)
            for field in _CHILD_FIELDS.get(type(node), ()):
                value = getattr(node, field, None)
                if isinstance(value, list):
                    nodes += value
                elif isinstance(value, ast.AST):
                    nodes.append(value)
        return nodes_by_type

    @cached_property
    def _guarded_lines(self) -> set[int]:
        """The lines on which a missing module or attribute is handled."""
        blocks = [
            getattr(node, "body", []) for node in self._statements if _guards_missing_import(node)
        ]
        return {line for body in blocks for line in range(body[0].lineno, body[-1].end_lineno + 1)}

    def _build_reference(self, module: str, names: tuple[str, ...], line: int) -> ImportReference:
        return ImportReference(module, names, line, line in self._guarded_lines)

    def _iter_bindings(self, node: ast.Import | ast.ImportFrom) -> Iterator[PythonBinding]:
        for alias in node.names:
            if isinstance(node, ast.Import):
                reference = self._build_reference(alias.name, (), node.lineno)
            else:
                module = "." * node.level + (node.module or "")
                reference = self._build_reference(module, (alias.name,), node.lineno)
            yield PythonBinding(
                alias.asname or alias.name.partition(".")[0], reference, node, alias
            )

    @cached_property
    def assigned_names(self) -> set[str]:
        """Names bound anywhere other than by an import."""
        names = {
            name.id for name in self.find_nodes(ast.Name) if not isinstance(name.ctx, ast.Load)
        }
        names.update(argument.arg for argument in self.find_nodes(ast.arg))
        names.update(getattr(node, "name", "") or "" for node in self._statements)
        return names

    def _iter_attribute_references(self) -> Iterator[ImportReference]:
        """Yield uses such as `module.name`, where `module` has exactly one binding."""
        targets_by_name = defaultdict(set)
        for name, reference, statement, alias in self.bindings:
            is_plain_import = isinstance(statement, ast.Import) and not alias.asname
            targets_by_name[name].add(
                (name, ()) if is_plain_import else (reference.module, reference.names)
            )
        attributes = self.find_nodes(ast.Attribute)
        assigned_attributes = {
            node.attr for node in attributes if not isinstance(node.ctx, ast.Load)
        }
        for node in attributes:
            base, *names = _split_attribute_chain(node)
            if len(targets_by_name.get(base, ())) == 1 and base not in self.assigned_names:
                ((module, prefix),) = targets_by_name[base]
                if assigned_attributes.isdisjoint(names):
                    yield self._build_reference(module, (*prefix, *names), node.lineno)

    def _iter_string_references(self) -> Iterator[ImportReference]:
        for call in self.find_nodes(ast.Call):
            text = get_string_literal(call.args[0]) if call.args else ""
            if not _DOTTED_NAME.fullmatch(text):
                continue
            function = _split_attribute_chain(call.func)
            keywords = {keyword.arg for keyword in call.keywords}
            if function[-1] in ("import_module", "__import__"):
                if not text.startswith(".") or "__package__" in ast.unparse(call):
                    yield self._build_reference(text, (), call.lineno)
            elif function[-1] == "patch" or function == ["monkeypatch", "setattr"]:
                module, *names = text.split(".")
                if module and names and not keywords & {"create", "raising"}:
                    yield self._build_reference(module, tuple(names), call.lineno)

    def _iter_star_references(self) -> Iterator[ImportReference]:
        """Yield the names that only a star import can have bound."""
        imported_names = {binding.name for binding in self.bindings}
        for name in self.find_nodes(ast.Name) if STAR_IMPORT in imported_names else ():
            if name.id not in imported_names and name.id not in self.assigned_names:
                yield self._build_reference(STAR_IMPORT, (name.id,), name.lineno)


@memoize_per_run()
def parse_python_source(content: bytes) -> PythonSource | None:
    if tree := parse_python(content):
        return PythonSource(content, tree, is_exact=True)
    tree = parse_python(downgrade_python_syntax(content))
    return PythonSource(content, tree, is_exact=False) if tree else None


def _iter_statements(parent: ast.AST, *, into_definitions: bool) -> Iterator[ast.AST]:
    pending = [parent]
    for node in pending:
        yield node
        if into_definitions or not isinstance(node, DefinitionNode):
            for block in ("body", "handlers", "cases", "orelse", "finalbody"):
                pending += getattr(node, block, ())


def _find_defined_names(node: ast.AST) -> list[str]:
    if isinstance(node, DefinitionNode):
        return [node.name]
    if isinstance(node, ast.Assign):
        targets: list[ast.AST] = list(node.targets)
    else:
        parts = (getattr(node, field, None) for field in ("target", "name", "test", "pattern"))
        targets = [part for part in parts if isinstance(part, ast.AST)]
        targets += getattr(node, "items", ())
    names = (name for target in targets for name in ast.walk(target) if isinstance(name, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _guards_missing_import(node: ast.AST) -> bool:
    if isinstance(node, ast.Try):
        exception_types = (
            handler.type for handler in node.handlers if not isinstance(handler.body[-1], ast.Raise)
        )
        return any(
            node_type and _MISSING_IMPORT_ERROR.search(ast.unparse(node_type))
            for node_type in exception_types
        )
    if isinstance(node, ast.With):
        calls = (item.context_expr for item in node.items)
        arguments = (argument for call in calls for argument in getattr(call, "args", ()))
        return any(
            _MISSING_IMPORT_ERROR.search(get_dotted_name(argument)) for argument in arguments
        )
    if isinstance(node, ast.If) and isinstance(node.test, ast.Call):
        return get_dotted_name(node.test.func) == "hasattr"
    return False


def _split_attribute_chain(node: ast.expr) -> list[str]:
    """Split `a.b.c` into its parts. The first is empty if the base is not a name."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return [node.id if isinstance(node, ast.Name) else "", *reversed(parts)]
