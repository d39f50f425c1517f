site_name: surrobench
site_description: Find out which surrogate model should drive Bayesian optimisation on your problem, and why.
use_directory_urls: false  # So that the pages open from a folder too.
exclude_docs: hooks/
hooks: [docs/hooks/generated.py, docs/hooks/repository.py]
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}

theme:
  name: material
  font: false  # The site fetches nothing from other hosts.
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight, toc.follow]
extra_css: [style.css]

markdown_extensions:
  - admonition
  - md_in_html
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # As GitHub makes anchors.

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            docstring_section_style: list
            extensions: [docs/hooks/examples.py]
            heading_level: 3
            members_order: source
            line_length: 100
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/first-study.md
      - tutorials/campaign.md
      - tutorials/plugins.md
      - tutorials/gpytorch.md
  - How to:
      - how-to/choosing.md
      - how-to/deciding.md
      - how-to/ranking.md
      - how-to/tables.md
      - how-to/own-objective.md
      - how-to/own-methods.md
      - how-to/architecture-search.md
      - how-to/papers.md
      - how-to/running.md
      - how-to/clusters.md
      - how-to/slurm.md
      - how-to/merging.md
      - how-to/gpus.md
      - how-to/ask-and-tell.md
      - how-to/report.md
      - how-to/predictions.md
      - how-to/analyses.md
      - how-to/troubleshooting.md
      - how-to/upgrading.md
  - Reference:
      - reference/commands.md
      - reference/study-files.md
      - reference/campaigns.md
      - reference/settings.md
      - reference/api.md
      - reference/plugin-interface.md
      - Methods:
          - reference/surrogates.md
          - reference/loop.md
          - reference/objectives.md
          - reference/suite.md
          - reference/spaces.md
          - reference/constraints.md
          - reference/statistics.md
          - reference/departures.md
      - Architectures:
          - reference/grammars.md
          - reference/networks.md
          - reference/training.md
          - reference/nb201.md
          - reference/proxies.md
      - Files:
          - reference/table-formats.md
          - reference/data.md
          - reference/outputs.md
          - reference/storage.md
      - reference/glossary.md
  - Evidence:
      - leaderboard.md
      - findings.md
      - claims.md
      - benchmarks.md
  - The project:
      - code-map.md
      - credits.md
