"""MkDocs hooks, so that the same pages read well in the repository and on the site.

They bring in the files that pages link to outside docs/, and fill the reference from the public names.
"""

import re
from collections.abc import Callable
from inspect import isclass, ismodule
from pathlib import Path
from types import ModuleType

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import snn_causal

ROOT = Path(__file__).parents[1]
LINK_OUT = re.compile(r"\]\(\.\./([^)#]+)")
MARKED_FENCE = re.compile(r"^(```\w+) .+$", re.MULTILINE)  # such as "sh run", which only the tests read


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add each file that a page links to as ../PATH, at PATH. MkDocs reports those that don't exist."""
    linked = {path for page in files.documentation_pages() for path in LINK_OUT.findall(page.content_string)}
    for path in sorted(linked):
        if (ROOT / path).is_file():
            files.append(File(path, str(ROOT), config.site_dir, config.use_directory_urls))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Point links at the added files, drop the tests' marks from code blocks, and complete the reference."""
    markdown = LINK_OUT.sub(r"](\1", markdown)
    markdown = MARKED_FENCE.sub(r"\1", markdown)
    return markdown + reference() if page.file.src_uri == "reference.md" else markdown


def reference() -> str:
    """An entry for each public function and class of the package, and of its public modules."""
    public = members(snn_causal, "sc")
    sections = {
        "Functions": {name: member for name, member in public.items() if not isclass(member)},
        "Classes": {name: member for name, member in public.items() if isclass(member)},
    }
    for name in snn_causal.__all__:
        if ismodule(module := getattr(snn_causal, name)):
            sections[name.capitalize()] = members(module, f"sc.{name}")

    blocks = []
    for title, section in sections.items():
        blocks.append(f"## {title}")
        blocks.extend(entry(name, member) for name, member in section.items())
    return "\n" + "\n\n".join(blocks)


def members(module: ModuleType, prefix: str) -> dict[str, Callable]:
    """A module's public functions and classes, by the names that users write."""
    names = getattr(module, "__all__", None) or [name for name in dir(module) if not name.startswith("_")]
    found = {f"{prefix}.{name}": getattr(module, name) for name in sorted(names)}
    return {name: member for name, member in found.items() if callable(member)}


def entry(name: str, member: Callable) -> str:
    """The lines that make mkdocstrings show a docstring. It needs the place of the definition."""
    options = f"{{heading: {name}, toc_label: {name}}}"
    return f"::: {member.__module__}.{member.__qualname__}\n    options: {options}"
