"""What MkDocs needs to make a site of pages that are written to be read in the repository."""

import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
ROOT_PAGES = {ROOT / "README.md": "index.md", ROOT / "CONTRIBUTING.md": "contributing.md"}
LINK_TARGET = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")


def site_name(path):
    """The name on the site of a file of the repository. Licences and sources are shown as text."""
    if path.is_relative_to(DOCS):
        return str(path.relative_to(DOCS))
    return ROOT_PAGES.get(path, f"repository/{path.relative_to(ROOT)}.txt")


def linked_files(page):
    """The files that a page links to, by the text of the link."""
    paths = {link: (page.parent / link).resolve() for link in LINK_TARGET.findall(page.read_text())}
    return {link: path for link, path in paths.items() if path.is_file()}


def text_of(page):
    """A page with its links as they are on the site. Broken ones stay, for MkDocs to report."""
    names = {link: site_name(path) for link, path in linked_files(page).items()}
    return LINK_TARGET.sub(lambda link: names.get(link[0], link[0]), page.read_text())


def on_config(config):
    """The navigation is the README's table of pages, and then any page that it lacks."""
    table = text_of(ROOT / "README.md").partition("\n## Manual\n")[2]
    titles = {page: title for title, page in re.findall(r"\[([^]]+)\]\((\S+\.md)\)", table)}
    others = sorted({path.name for path in DOCS.glob("*.md")} - set(titles))
    config.nav = [{"Home": "index.md"}, *({title: page} for page, title in titles.items()), *others]


def on_files(files, config):
    pages = {*ROOT_PAGES, *DOCS.glob("*.md")}
    for path in pages.union(*(linked_files(page).values() for page in pages)):
        if not path.is_relative_to(DOCS):
            files.append(File.generated(config, site_name(path), abs_src_path=str(path)))


def on_page_markdown(markdown, page, **_):
    return text_of(Path(page.file.abs_src_path))


class SharedEntries(griffe.Extension):
    """Keeps `shuffle, drop_last: ...` as one entry, where a space would start a name's type."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = re.sub(
                r"(?m)(?<=^    )\w+(, \w+)+:",
                lambda names: names[0].replace(" ", "\N{NO-BREAK SPACE}"),
                obj.docstring.value,
            )
