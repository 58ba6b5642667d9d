"""What MkDocs needs to make a site of pages that are written to be read in the repository."""

import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[1]
OUTSIDE_DOCS = {
    "README.md": "index.md",
    "CONTRIBUTING.md": "contributing.md",
    "LICENSE": "LICENSE.txt",
}


def text_of(name):
    """A file of the repository's root, with its links as they are on the site."""
    text = (ROOT / name).read_text().replace("](docs/", "](")
    for source, page in OUTSIDE_DOCS.items():
        text = text.replace(f"]({source}", f"]({page}")
    return text


def on_config(config):
    """The navigation is the README's table of pages, and then any page that it lacks."""
    table = text_of("README.md").partition("\n## Manual\n")[2]
    titles = {page: title for title, page in re.findall(r"\[(.+?)\]\((\S+\.md)\)", table)}
    others = sorted({path.name for path in (ROOT / "docs").glob("*.md")} - set(titles))
    config.nav = [{"Home": "index.md"}, *({title: page} for page, title in titles.items()), *others]


def on_files(files, config):
    for name, page in OUTSIDE_DOCS.items():
        files.append(File.generated(config, page, content=text_of(name)))


class SharedEntries(griffe.Extension):
    """Keeps `shuffle, drop_last: ...` as one entry, where a space would start a name's type."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = re.sub(
                r"(?m)(?<=^    )\w+(, \w+)+:",
                lambda names: names[0].replace(" ", "\N{NO-BREAK SPACE}"),
                obj.docstring.value,
            )
