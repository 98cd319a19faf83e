"""Sphinx's settings. The site is the tree's own pages as they lie, so their links also work without it."""

import json
import re
import runpy
import shutil
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
INDEX = ROOT / "docs/README.md"
RUN_NOTEBOOKS = ROOT / "out/notebooks"  # where their tests leave them, with outputs
SIGNATURES = runpy.run_path(str(ROOT / "tests/tree/signatures.py"))["pages"]()

project = "Ranvier"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "examples/clp/digits/CREDIT.md"]
exclude_patterns = ["build*", "out", ".*", "**/.ipynb_checkpoints"]
extensions = ["myst_nb"]
myst_heading_anchors = 4
nb_execution_mode = "off"
highlight_language = "none"
html_theme = "furo"
html_title = project
html_favicon = str(ROOT / "host-tools/inspector/page/icon.svg")
html_static_path = ["wide.css"]
html_css_files = html_static_path
html_show_copyright = False
html_copy_source = False


def contents() -> str:
    """The sidebar, from the sections and the tables of the manual's index."""
    parts = {"": ["docs/README"]}
    for section in INDEX.read_text().split("\n## ")[1:]:
        pages = re.findall(r"^\| \[(.*?)\]\((\S+)\.\w+\)", section, re.M)
        parts[section.split("\n")[0]] = [f"{title} <docs/{page}>" for title, page in pages]
    parts["About"] = ["CHANGELOG", "examples/clp/digits/CREDIT"]
    return "".join(
        "\n".join(
            [
                "",
                "```{toctree}",
                ":hidden:",
                *([f":caption: {caption}"] if caption else []),
                "",
                *pages,
                "```",
                "",
            ]
        )
        for caption, pages in parts.items()
    )


def cells_of(notebook: str) -> list[str]:
    return ["".join(cell["source"]) for cell in json.loads(notebook)["cells"]]


def complete_page(app: Any, name: str, source: list[str]) -> None:
    source[0] = SIGNATURES.get(ROOT / f"{name}.md", source[0])
    if name == root_doc:
        source[0] += contents()
    run = RUN_NOTEBOOKS / f"{Path(name).name}.ipynb"
    if (
        name.startswith("docs/notebooks/")
        and run.exists()
        and cells_of(run.read_text()) == cells_of(source[0])
    ):
        source[0] = run.read_text()


def add_front_page(app: Any, failure: Exception | None) -> None:
    if failure is None and app.builder.name == "html":
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app: Any) -> None:
    app.connect("source-read", complete_page)
    app.connect("build-finished", add_front_page)
