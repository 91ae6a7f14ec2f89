"""A DAG's Jinja templates, turned into Python's syntax so that one set of rules reads both."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import jinja2
from jinja2 import nodes

from tradewind.services.checks.subject import Subject
from tradewind.services.checks.syntax import last_name, read_lines, text_of

_ENDINGS = (".sql", ".hql", ".sh", ".bash", ".json", ".yaml", ".yml", ".j2", ".jinja", ".jinja2", ".html")
_NOT_RENDERED = {"doc", "doc_md", "doc_rst", "doc_json", "doc_yaml", "description", "tooltip", "__doc__"}
_DAY_FILTERS = {"ds": "%Y-%m-%d", "ds_nodash": "%Y%m%d"}
_JINJA = jinja2.Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])


class Template(NamedTuple):
    tree: ast.Module
    # The string that holds it or names its file.
    origin: ast.AST


def templates_of(subject: Subject) -> Iterator[Template]:
    code, seen = subject.code, set[str]()
    for node in subject.nodes:
        text = _text(node)
        if not text or isinstance(code.parent(node), ast.JoinedStr) or _is_prose(subject, node):
            continue
        path, line = code.place(node)
        if tree := _parsed(text, line, getattr(node, "end_lineno", line)):
            yield Template(code.adopt(tree, path), node)
        names = [text]
        while names:
            file = _file_named(subject, names.pop())
            if file and file not in seen:
                seen.add(file)
                lines = read_lines(file)
                if tree := _parsed("\n".join(lines), 1, len(lines)):
                    yield Template(code.adopt(tree, file), node)
                    names += filter(None, map(text_of, ast.walk(tree)))


def _text(node: ast.AST) -> str | None:
    if isinstance(node, ast.JoinedStr):
        return "".join(text_of(part) or "_" for part in node.values)
    return text_of(node)


def _is_prose(subject: Subject, node: ast.AST) -> bool:
    if isinstance(subject.code.parent(node), ast.Expr):
        return True
    for outer in subject.code.ancestors(node):
        if isinstance(outer, ast.keyword) and outer.arg in _NOT_RENDERED:
            return True
        if isinstance(outer, ast.stmt):
            return any(last_name(target).lower() in _NOT_RENDERED for target in getattr(outer, "targets", ()))
    return False


def _file_named(subject: Subject, name: str) -> str | None:
    if not name.endswith(_ENDINGS) or not name.isprintable():
        return None
    folder = Path(subject.place.path).parent
    # The search path is often built from the home or from `__file__`, so its written ends are tried near the file.
    written = [text for node in subject.reach(subject.argument("template_searchpath")) if (text := _text(node))]
    ends = [Path(*Path(text).parts[start:]) for text in ["/".join(written), *written] for start in range(6)]
    bases = (folder, *folder.parents[:2])
    folders = [folder, *(base / end for end in ends if end.parts for base in bases)]
    names = (name, name.removeprefix("_/"))
    return next((os.path.abspath(each / n) for each in folders for n in names if os.path.isfile(each / n)), None)


def _parsed(text: str, first_line: int, last_line: int) -> ast.Module | None:
    if "{{" not in text and "{%" not in text:
        return None
    if "{{{{" in text:
        # It goes through `str.format` first.
        text = text.replace("{{", "{").replace("}}", "}")
    try:
        converted = _convert(_JINJA.parse(text), first_line - 1, last_line)
    except (jinja2.TemplateSyntaxError, RecursionError):
        return None
    return ast.Module([ast.Expr(converted)], [])


def _convert(node: nodes.Node, lines_above: int, last_line: int) -> ast.expr:
    def inner(child: nodes.Node) -> ast.expr:
        return _convert(child, lines_above, last_line)

    converted: ast.expr
    match node:
        case nodes.Name():
            converted = ast.Name(node.name, ast.Load() if node.ctx == "load" else ast.Store())
        case nodes.Const():
            converted = ast.Constant(node.value)
        case nodes.Neg():
            converted = ast.UnaryOp(ast.USub(), inner(node.node))
        case nodes.Add() | nodes.Sub():
            operator = ast.Add() if isinstance(node, nodes.Add) else ast.Sub()
            converted = ast.BinOp(inner(node.left), operator, inner(node.right))
        case nodes.Getattr():
            converted = ast.Attribute(inner(node.node), node.attr, ast.Load())
        case nodes.Getitem():
            converted = ast.Subscript(inner(node.node), inner(node.arg), ast.Load())
        case nodes.Slice(start=None, stop=nodes.Const() as stop):
            converted = ast.Slice(None, inner(stop), None)
        case nodes.Call():
            keywords = [ast.keyword(each.key, inner(each.value)) for each in node.kwargs]
            converted = ast.Call(inner(node.node), list(map(inner, node.args)), keywords)
        case nodes.Filter(node=nodes.Node() as value) if node.name in _DAY_FILTERS:
            method = ast.Attribute(inner(value), "strftime", ast.Load())
            converted = ast.Call(method, [ast.Constant(_DAY_FILTERS[node.name])], [])
        case nodes.Assign(target=nodes.Name() as target):
            converted = ast.NamedExpr(ast.Name(target.name, ast.Store()), inner(node.node))
        case nodes.For(target=nodes.Name() as target):
            bound = ast.NamedExpr(ast.Name(target.name, ast.Store()), ast.Constant(None))
            converted = ast.Tuple([bound, *map(inner, node.iter_child_nodes())], ast.Load())
        case _:
            converted = ast.Tuple(list(map(inner, node.iter_child_nodes())), ast.Load())
    converted.lineno = min(lines_above + (node.lineno or 1), last_line)
    return converted
