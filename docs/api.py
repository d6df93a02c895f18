"""Write api.md from the source's signatures and docstrings: `make docs`. Nothing is imported, so it is quick."""

import ast
import re
import textwrap
from functools import cache
from pathlib import Path

PAGE = Path(__file__).with_suffix(".md")
SOURCE = Path(__file__).parents[1] / "src"
HEAD = """# API reference

Generated from the source by `make docs`. Pictures are upright RGB uint8 arrays, height x width x 3, and boxes are
x1, y1, x2, y2 in their pixels. Every call raises `FindspotError` on bad input.
"""


@cache
def statements(module):
    path = SOURCE / module.replace(".", "/")
    return ast.parse((path / "__init__.pyi" if path.is_dir() else path.with_suffix(".py")).read_bytes())


def imports(module):
    """Where each name that ``module`` takes from findspot comes from."""
    nodes = (node for node in ast.walk(statements(module)) if isinstance(node, ast.ImportFrom))
    return {
        alias.name: "findspot." * node.level + node.module
        for node in nodes
        if node.level or node.module.startswith("findspot.")
        for alias in node.names
    }


def definition(module, name):
    """The module and node of the function or class that ``name`` stands for in ``module``, if it is findspot's."""
    for node in statements(module).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name:
            return module, node
    return definition(imports(module)[name], name) if name in imports(module) else None


def decorators(node):
    return {ast.unparse(one) for one in node.decorator_list}


def methods(node):
    return [
        one
        for one in node.body
        if isinstance(one, ast.FunctionDef) and one.name[0] != "_" and ast.get_docstring(one)
    ]


def fields(node):
    return [one for one in node.body if isinstance(one, ast.AnnAssign) and one.target.id[0] != "_"]


def result_types(module, node):
    """The classes that a function returns, or that a class extends, holds or returns."""
    if isinstance(node, ast.FunctionDef):
        annotations = [node.returns]
    else:
        annotations = [
            *node.bases,
            *(f.annotation for f in fields(node)),
            *(m.returns for m in methods(node)),
        ]
    names = [
        one.id for tree in filter(None, annotations) for one in ast.walk(tree) if isinstance(one, ast.Name)
    ]
    return filter(None, (definition(module, name) for name in names if name[0] != "_"))


def signature(name, function, returns=True):
    if decorators(function) & {"property", "cached_property"}:
        return f"{name}: {ast.unparse(function.returns)}"
    depth, parameters = 0, [""]
    for piece in re.split(r"(, )", ast.unparse(function.args)):
        if piece == ", " and not depth:
            parameters.append("")
            continue
        depth += sum(map(piece.count, "([{")) - sum(map(piece.count, ")]}"))
        parameters[-1] += piece
    parameters = [one.replace("=", " = ", 1) for one in parameters if one not in ("self", "cls", "")]
    result = f" -> {ast.unparse(function.returns)}" if returns else ""
    line = f"{name}({', '.join(parameters)}){result}"
    return (
        line
        if len(line) <= 110
        else "\n".join([f"{name}(", *(f"    {p}," for p in parameters), f"){result}"])
    )


def prose(node):
    """A docstring as Markdown: its sections become lists, and its examples code."""
    blocks = []
    for block in (ast.get_docstring(node) or "").replace("``", "`").split("\n\n"):
        title, _, rest = block.partition("\n")
        if block.startswith(">>>"):
            blocks.append(f"```pycon\n{block}\n```")
        elif re.fullmatch(r"[A-Z]\w+:", title):
            entries = (" ".join(one.split()) for one in re.split(r"\n(?=\S)", textwrap.dedent(rest)))
            listed = (re.sub(r"^([\w*]+(?:, \w+)*):", r"`\1`:", entry) for entry in entries)
            blocks.append(f"{title}\n\n" + "\n".join(f"- {entry}" for entry in listed))
        else:
            blocks.append(block)
    return "\n\n".join(blocks)


def entry(node):
    if isinstance(node, ast.FunctionDef):
        return [f"### {node.name}", f"```py\n{signature(node.name, node)}\n```", prose(node)]
    bases = f"({', '.join(map(ast.unparse, node.bases))})" if node.bases else ""
    code = "\n".join([f"class {node.name}{bases}", *(f"    {ast.unparse(one)}" for one in fields(node))])
    has_factory = any(one.name == "open" and "classmethod" in decorators(one) for one in methods(node))
    for one in node.body:
        if isinstance(one, ast.FunctionDef) and one.name == "__init__" and not has_factory:
            code = signature(node.name, one, returns=False)
    parts = [f"### {node.name}", f"```py\n{code}\n```", prose(node)]
    for method in methods(node):
        name = f"{node.name}.{method.name}"
        parts += [f"#### {name}", f"```py\n{signature(name, method)}\n```", prose(method)]
    return parts


def page():
    """The text of api.md."""
    names = sorted((name for name in imports("findspot") if name != "needs_extra"), key=str.lower)
    public = [definition("findspot", name) for name in names]
    known = list(public)
    for found in known:  # It grows as it is walked.
        known += [one for one in dict.fromkeys(result_types(*found)) if one not in known]
    sections = {
        "Names in `findspot`": public,
        "Types that they return": sorted(known[len(public) :], key=lambda found: found[1].name),
    }
    parts = [HEAD.strip()]
    for title, found in sections.items():
        parts += [f"## {title}", " · ".join(f"[{node.name}](#{node.name.lower()})" for _, node in found)]
        parts += [part for _, node in found for part in entry(node) if part]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
