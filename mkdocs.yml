site_name: graphloader
site_dir: build/site
use_directory_urls: false # So that the pages open from the folder, without a server.
strict: true
validation:
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer]
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [docs/site_hooks.py:SharedEntries]
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
