# The manual as a site: `mkdocs build` writes it to site/, and `mkdocs serve` shows it.
site_name: snn_causal
site_description: Causal credit assignment in spiking networks by the spiking discontinuity
strict: true
use_directory_urls: false  # so that site/index.html also works without a server

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - simulating.md
      - networks.md
      - importing.md
      - attach.md
      - effects.md
      - estimating.md
      - your-data.md
      - plotting.md
      - learning.md
      - sweeps.md
      - teaching.md
  - Results:
      - paper.md
      - digits.md
      - speed.md
      - estimator-accuracy.md
  - reference.md
  - architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # fetch nothing from elsewhere
  features: [navigation.sections, navigation.footer, content.code.copy]

markdown_extensions:
  - admonition
  - pymdownx.details
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/
watch: [snn_causal, figures]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            # A pydantic model's parameters are in no signature that can be read without running it.
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_", "!^model_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
