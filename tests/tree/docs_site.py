"""The site builds from the manual, and a broken link is an error."""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parents[2]


class Site(unittest.TestCase):
    def build(self, tree, *options):
        self.site = Path(self.enterContext(tempfile.TemporaryDirectory()))
        command = [
            sys.executable,
            "-m",
            "sphinx",
            "-qW",
            "-c",
            ROOT / "docs/site",
            *options,
            tree,
            self.site / "html",
        ]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_every_page_is_built_and_every_link_leads_into_the_site(self):
        done = self.build(ROOT)
        self.assertEqual(done.returncode, 0, done.stderr)
        site = self.site / "html"
        pages = {page: page.read_text() for page in site.rglob("*.html") if "_static" not in page.parts}
        for source in (*ROOT.glob("docs/**/*.md"), *ROOT.glob("docs/notebooks/*.ipynb")):
            self.assertIn(
                f'href="{source.relative_to(ROOT).with_suffix(".html")}"', pages[site / "index.html"]
            )
        for page, text in pages.items():
            for file, anchor in set(re.findall(r'(?:href|src)="(?!https:)([^"#?]*)[^"#]*#?([^"]*)"', text)):
                target = (page.parent / unquote(file)).resolve() if file else page
                self.assertTrue(target.exists(), f"{page.name}: {file}")
                self.assertTrue(
                    not anchor or f'id="{anchor}"' in pages[target], f"{page.name}: {file}#{anchor}"
                )

    def test_a_broken_link_fails_the_build(self):
        tree = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (tree / "terms.md").write_text("# Terms\n\n## Lane\n")
        for link, cause in ("terms.md#lane", ""), ("terms.md#nothing", "nothing"), ("absent.md", "absent"):
            (tree / "front.md").write_text(f"# Front\n\n[A link]({link})\n\n```{{toctree}}\nterms\n```\n")
            done = self.build(tree, "-b", "dummy", "-D", "root_doc=front", "-D", "include_patterns=*.md")
            self.assertEqual(done.returncode != 0, bool(cause), done.stderr)
            self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    unittest.main()
