#!/usr/bin/env python3
"""Writes the manual's pages of signatures, from the public headers and the Python package's source.

Run it after you change either; the test `manual` fails while a page is out of date. The headers are read as
clang-format lays them out, which spares a C++ parser.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "host-tools/python/ranvier"

TOKEN = re.compile(r"""//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|.""", re.S)
SCOPE = re.compile(r"(?:template <[^\n]*>\n\s*)?(?:inline )?(namespace|class|struct) (\w*)")
# Users derive from these classes, and so use their protected members.
BASES = ("Model", "Neuron", "Connection")
# Declarations that are public only so that other parts of the SDK or the runtime can reach them.
PLUMBING = re.compile(
    r"ranvier_(request|operation|parameter|sink|shape|module)\b|\b(record|handle|members)\(|"
    r"^(friend|using \w+::|(class|struct) \w+;|\w+\(\) = default|[^(]*~)|"
    r"&&?\)( noexcept| = delete);|^[^(]*\w::\w+\("
)
# The methods through which `ranvier.models` builds its members.
PYTHON_PLUMBING = (
    "declare",
    "take_keys",
    "settle",
    "made",
    "made_key",
    "write",
    "store",
    "add_key",
    "key_spec",
    "given_numbers",
)


def declarations(scope: str) -> Iterator[tuple[str, str | None]]:
    """Splits a scope into its declarations, each with its comments. Yields the text before any body in
    braces, and that body."""
    head, body, depth, brackets = "", None, 0, 0
    tokens = TOKEN.findall(scope)
    for place, token in enumerate(tokens):
        if body is not None:
            depth += (token == "{") - (token == "}")
            if depth == 0:
                yield head.rstrip(), body
                head, body = "", None
            else:
                body += token
        elif token == "{" and brackets == 0 and re.search(r"[^=\s]\s+$", head) and "enum class" not in head:
            body, depth = "", 1
        else:
            head += token
            brackets += (token in "({") - (token in ")}")
            ends_line = tokens[place + 1 : place + 2] == ["\n"]
            if brackets == 0 and ends_line and re.sub(r" *//[^\n]*", "", head.rsplit("\n")[-1]).endswith(";"):
                yield head, None
                head = ""


def public_part(scope: str, is_public: bool = True, is_base: bool = False) -> str:
    """A scope's declarations that users may use, without the bodies of functions."""
    kept = ""
    for head, body in declarations(scope):
        for access in re.findall(r"^ *(public|protected|private):$", head, re.M):
            is_public = access == "public" or (access == "protected" and is_base)
        is_public = is_public and "for the runtime's own use" not in head.lower()
        head = re.sub(r"^ *(public|private):\n|^;|\A *// namespace[^\n]*", "", head.lstrip(";"), flags=re.M)
        head = re.sub(r"\[\[nodiscard\]\] |\binline (?!namespace)|/\*(?=\w+\*/)|(?<=\w)\*/", "", head)
        head = re.sub(r",\n {7,}(?=\w)", ",\n      ", head)  # continued lines were aligned with what is gone
        code = re.sub(r"//[^\n]*|protected:", "", head).strip()
        if not is_public or not code:
            continue
        if body is not None and (opened := SCOPE.match(code)):
            kind, name = opened.groups()
            inside = public_part(body, kind != "class", name in BASES).strip("\n")
            if name == "sdk" or name.startswith("ranvier"):
                kept += f"\n{inside}\n"
            elif kind != "namespace":
                indent = re.search(" *$", body)[0]
                label = f"{indent} public:\n" if kind == "class" else ""
                kept += f"{head} {{\n{label}{inside}\n{indent}}};" if inside else f"{head} {{}};"
            elif name not in ("internal", "core"):
                kept += f"{head} {{\n{inside}\n}}"
            continue
        if body is not None:
            head = re.sub(r"\)\s+: .*", ")", head, flags=re.S) + ";"
            code = re.sub(r"\)\s+: .*", ")", code, flags=re.S) + ";"
        if not PLUMBING.search(code):
            kept += head
    return kept


def cpp_section(header: Path, root: str) -> str:
    source = re.sub(r"^#define (\w+\(.*?\))(?:.*\\\n)*.*", r"\1;", header.read_text(), flags=re.M)
    start = re.search(r"^namespace ranvier", source, re.M)
    listing = public_part(source[start.start() :]).strip() if start else ""
    listing = re.sub(r"\n{3,}", "\n\n", listing)
    return f"\n## {header.relative_to(ROOT / root)}\n\n```cpp\n{listing}\n```\n" if listing else ""


def cpp_sections(*roots: str) -> str:
    headers = [(header, root) for root in roots for header in (ROOT / root).rglob("*.hpp")]
    headers.sort(key=lambda each: (roots.index(each[1]), len(each[0].parts), each[0].name))
    return "".join(cpp_section(*each) for each in headers)


def python_listing(node: ast.stmt, source: list[str]) -> list[str]:
    """The lines that declare a public class, function or attribute, with its docstring."""
    if isinstance(node, ast.AnnAssign) or (isinstance(node, ast.Assign) and node.col_offset == 0):
        return source[node.lineno - 1 : node.end_lineno]
    if not isinstance(node, ast.ClassDef | ast.FunctionDef):
        return []
    takes_internals = re.search(r"_core\.|: Raw\b", ast.unparse(getattr(node, "args", ast.Pass())))
    if re.match(r"_(?!_init__)", node.name) or takes_internals:
        return []
    if node.name in PYTHON_PLUMBING or (node.name == "read" and not ast.get_docstring(node)):
        return []
    first = min(each.lineno for each in [node, *node.decorator_list])
    # From any decorator to the end of the docstring.
    if ast.get_docstring(node):
        lines = ["", *source[first - 1 : node.body[0].end_lineno]]
    else:
        lines = ["", *source[first - 1 : node.body[0].lineno - 1]]
        lines[-1] += " ..."
    if isinstance(node, ast.ClassDef):
        members = [line for member in node.body for line in python_listing(member, source)]
        lines += ["", *members] if members and members[0] else members
    return lines


def python_definitions(file: Path) -> dict[str, list[str]]:
    """The listing of each name that a module defines, or imports from the package's other Python files."""
    found = {}
    source = file.read_text()
    for node in ast.parse(source).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            found[node.name] = python_listing(node, source.splitlines())
        elif isinstance(node, ast.ImportFrom) and node.level == 1 and node.module not in (None, "_core"):
            folder = file.parent / str(node.module)
            other = folder / "__init__.py" if folder.is_dir() else folder.with_suffix(".py")
            text = other.read_text()
            for each in ast.parse(text).body:
                name = (
                    ast.unparse(each.targets[0])
                    if isinstance(each, ast.Assign)
                    else getattr(each, "name", "")
                )
                if name in [alias.name for alias in node.names]:
                    found[name] = python_listing(each, text.splitlines())
    return found


def python_sections(files: dict[str, str]) -> str:
    """Takes the file of each module."""
    page = ""
    for module, file in files.items():
        path = PACKAGE / f"{file}.py"
        exported = ast.literal_eval(re.search(r"^__all__ = (\[.*?\])", path.read_text(), re.S | re.M)[1])
        definitions = python_definitions(path)
        for name in filter(definitions.__contains__, exported):
            listing = "\n".join(definitions[name]).strip()
            page += f"\n## {module}.{name}\n\n```python\n{listing}\n```\n"
    return page


def pages() -> dict[Path, str]:
    """The text that each page should have."""
    note = (
        "[The glossary](../concepts/glossary.md) defines terms such as DA, SynMem and lane.\n\n"
        "`python3 tests/tree/signatures.py` writes this page from the source, so make changes there.\n"
    )
    api = (
        "# Signatures of the C++ API\n\n[The C++ API](api.md) shows how these fit together. They are in the "
        "namespace `ranvier`, and\nthose of `events.hpp` and `nir.hpp` in `ranvier::nir`.\n"
    )
    sdk = (
        "# Signatures of the plugin SDK\n\n[The SDK's page](sdk.md) and [that of operators](operators.md) "
        "explain these. They are in the namespace `ranvier`.\nInclude `ranvier/neuron.hpp`, "
        "`ranvier/connection.hpp` or `ranvier/operator.hpp`, which bring the rest,\n"
        "apart from `ranvier/connectivity.hpp`.\n"
    )
    python = (
        "# Signatures of the Python package\n\n[Python](python.md) has examples, the types of arguments, and "
        "[the classes of the extension module](python.md#images-maps-and-devices).\n"
    )
    models = (
        "# Signatures of the SDK in Python\n\n[Its page](python-models.md) explains how these fit together.\n"
        + note
        + "\n## What members and decorators share\n\nA member's `**options` are those of `Numeric`.\n"
    )
    for file, name in ("members", "Numeric"), ("passes", "Decorator"):
        listing = python_definitions(PACKAGE / f"models/{file}.py")[name]
        models += "\n```python" + "\n".join(listing) + "\n```\n"
    folder = ROOT / "docs/reference"
    return {
        folder / "api-signatures.md": api + note + cpp_sections("runtime/api", "host-tools/nir/include"),
        folder / "sdk-signatures.md": sdk + note + cpp_sections("runtime/sdk"),
        folder / "python-signatures.md": python
        + note
        + python_sections({"ranvier": "__init__", "ranvier.nir": "nir", "ranvier.events": "events"}),
        folder / "python-models-signatures.md": models
        + python_sections({"ranvier.models": "models/__init__"}),
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
