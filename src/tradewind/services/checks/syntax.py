"""The syntax trees of users' files, and what their names refer to."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from tradewind.config.archives import read_source
from tradewind.services.checks.findings import Place

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def last_name(node: ast.AST | None) -> str:
    """`c` of `a.b.c` or of `a.b.c(...)`."""
    if isinstance(node, ast.Call):
        node = node.func
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def text_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def number_of(node: ast.AST | None) -> float | None:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        positive = number_of(node.operand)
        return None if positive is None else -positive
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, int | float) else None


def argument(call: ast.Call, *names: str) -> ast.expr | None:
    return next((each.value for each in call.keywords if each.arg in names), None)


def parameters(function: Function) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]


def read_lines(path: str) -> list[str]:
    try:
        return read_source(path).decode(errors="replace").split("\n")
    except OSError:
        return []


class Code:
    """Trees, joined by their parents and by their names. Only what is written out is followed."""

    def __init__(self) -> None:
        self._trees: dict[str, ast.Module] = {}
        self._parents: dict[ast.AST, ast.AST] = {}
        self._paths: dict[ast.AST, str] = {}
        self._calls_by_path: dict[str, dict[str, list[ast.Call]]] = {}
        # By the module or function in which a name is bound.
        self._bindings: defaultdict[tuple[ast.AST, str], list[ast.AST]] = defaultdict(list)

    def tree(self, path: str) -> ast.Module:
        """Empty if the file cannot be read."""
        if path not in self._trees:
            try:
                with warnings.catch_warnings(action="ignore"):
                    tree = ast.parse(read_source(path))
            except (OSError, SyntaxError, ValueError, RecursionError):
                tree = ast.Module([], [])
            self._trees[path] = self.adopt(tree, path)
        return self._trees[path]

    def adopt(self, tree: ast.Module, path: str) -> ast.Module:
        self._paths[tree] = path
        for node in ast.walk(tree):
            self._parents.update(dict.fromkeys(ast.iter_child_nodes(node), node))
            for name, value in _bound_by(node):
                self._bindings[self.scope_of(node), name].append(value)
        return tree

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self._parents.get(node)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while (parent := self._parents.get(node)) is not None:
            yield parent
            node = parent

    def scope_of(self, node: ast.AST) -> ast.AST:
        return next(each for each in self.ancestors(node) if isinstance(each, Function | ast.Module))

    def place(self, node: ast.AST) -> Place:
        *_, module = self.ancestors(node)
        return Place(self._paths[module], getattr(node, "lineno", 1))

    def anchors(self, node: ast.AST) -> tuple[Place, ...]:
        """The lines on which a comment about the node may stand: its own last, and the first of what encloses it."""
        path = self.place(node).path
        lines = [getattr(node, "end_lineno", None)]
        for outer in (node, *self.ancestors(node)):
            lines.append(getattr(outer, "lineno", None))
            if isinstance(outer, ast.stmt):
                break
        return tuple(Place(path, line) for line in lines if line)

    def bindings(self, name: ast.Name) -> list[ast.AST]:
        """The values, definitions, parameters and imports that the name may stand for."""
        scopes = (each for each in self.ancestors(name) if isinstance(each, Function | ast.Module))
        return next((found for scope in scopes if (found := self._bindings.get((scope, name.id)))), [])

    def meanings(self, node: ast.AST, sources: Collection[str]) -> list[ast.AST]:
        """As `bindings`, going on through imports of the modules in `sources`, and from a parameter to its values."""
        if isinstance(node, ast.Attribute):
            owners = self.bindings(node.value) if isinstance(node.value, ast.Name) else []
            if isinstance(node.value, ast.Attribute):
                return self._exported(node.value.attr, node.attr, sources)
            modules = (each.name for each in owners if isinstance(each, ast.alias))
            return [found for module in modules for found in self._exported(module, node.attr, sources)]
        if not isinstance(node, ast.Name) or not isinstance(node.ctx, ast.Load):
            return []
        *_, module = self.ancestors(node)
        found: list[ast.AST] = []
        for each in self.bindings(node) or self._bindings.get((module, "*"), []):
            if isinstance(each, ast.alias):
                name = node.id if each.name == "*" else each.name
                found += self._exported(getattr(self._parents[each], "module", None) or "", name, sources)
            elif isinstance(each, ast.arg):
                found += self.passed_to(each, sources)
            else:
                found.append(each)
        return found

    def _exported(self, module: str, name: str, sources: Collection[str]) -> list[ast.AST]:
        stem = module.rpartition(".")[2]
        paths = (path for path in sources if path.endswith((f"/{stem}.py", f"/{stem}/__init__.py")))
        found = [each for path in paths for each in self._bindings.get((self.tree(path), name), ())]
        passed_on = [each for each in found if isinstance(each, ast.alias)]
        others = [path for path in sources if all(path != self.place(each).path for each in passed_on)]
        return [each for each in found if each not in passed_on] + [
            original
            for each in passed_on
            for original in self._exported(getattr(self._parents[each], "module", None) or "", each.name, others)
        ]

    def passed_to(self, parameter: ast.arg, sources: Collection[str]) -> list[ast.AST]:
        """What the calls that name its function give to a parameter."""
        function = self.scope_of(parameter)
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            return []
        positional = [*function.args.posonlyargs, *function.args.args]
        index = positional.index(parameter) if parameter in positional else None
        defaults = dict(zip(reversed(positional), reversed(function.args.defaults), strict=False))
        values: list[ast.AST] = []
        for call in (each for path in sources for each in self._calls(path).get(function.name, ())):
            by_position = call.args[index] if index is not None and index < len(call.args) else None
            if value := argument(call, parameter.arg) or by_position or defaults.get(parameter):
                values.append(value)
        return values

    def _calls(self, path: str) -> dict[str, list[ast.Call]]:
        if path not in self._calls_by_path:
            calls = self._calls_by_path[path] = {}
            for node in ast.walk(self.tree(path)):
                if isinstance(node, ast.Call):
                    is_adjusted = isinstance(node.func, ast.Call) and isinstance(node.func.func, ast.Attribute)
                    named = node.func.func.value if is_adjusted else node.func  # type: ignore[attr-defined]
                    calls.setdefault(last_name(named), []).append(node)
        return self._calls_by_path[path]

    def reach(
        self, roots: Iterable[ast.AST], sources: Collection[str], excluded: Collection[ast.AST] = ()
    ) -> list[ast.AST]:
        """The nodes under `roots`, and under all that their names stand for. Parents come before their children."""
        seen: dict[ast.AST, None] = {}
        stack = list(roots)[::-1]
        while stack:
            node = stack.pop()
            if node in seen or node in excluded:
                continue
            seen[node] = None
            meant = self.meanings(node, sources)
            stack += [each for each in meant if not excluded or not any(up in excluded for up in self.ancestors(each))]
            stack += list(ast.iter_child_nodes(node))[::-1]
        return list(seen)


def _bound_by(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name) | ast.arg(name):
            yield name, node
        case ast.alias(name, asname):
            yield asname or name, node
        case ast.Assign(targets, value):
            for target in targets:
                yield from _assigned(target, value)
        case ast.AnnAssign(target, value=ast.expr() as value) | ast.NamedExpr(target, value):
            yield from _assigned(target, value)
        case ast.AugAssign(ast.Name(name)):
            yield name, node
        case ast.For(target, value) | ast.comprehension(target, value):
            yield from ((each.id, value) for each in ast.walk(target) if isinstance(each, ast.Name))


def _assigned(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.AST]]:
    if isinstance(target, ast.Name):
        yield target.id, value
    elif isinstance(target, ast.Tuple | ast.List):
        parts = value.elts if isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts) else None
        for index, each in enumerate(target.elts):
            yield from _assigned(each, parts[index] if parts else value)
