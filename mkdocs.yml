site_name: minrisk
site_description: Least-risk decisions from a table and its costs, with a finite-sample guarantee.
use_directory_urls: false  # so that the built site opens from a folder
hooks: [tools/manual_site.py]
theme:
  name: readthedocs
  highlightjs: false  # it would come from a CDN
  navigation_depth: 3
extra_css: [highlight.css, manual.css]
markdown_extensions:
  - tables
  - toc: {toc_depth: 2}
  - pymdownx.highlight
  - pymdownx.superfences
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

# The examples run in this order. The hook adds a page for each command and each module.
nav:
  - Home: index.md
  - Guide:
      - guide/start.md
      - guide/costs.md
      - guide/certificate.md
      - guide/limits.md
      - guide/reasons.md
      - guide/mailing.md
      - guide/stock.md
      - guide/other-models.md
      - guide/tables.md
      - guide/improving.md
      - guide/serving.md
      - guide/watching.md
      - guide/experiments.md
      - guide/sequences.md
      - guide/exploring.md
  - Reference:
      - Commands:
          - reference/commands.md
      - Python:
          - reference/python.md
      - reference/results.md
      - reference/tables.md
      - reference/databases.md
      - reference/costs.md
      - reference/models.md
      - reference/checks.md
      - reference/forecasts.md
      - reference/model-files.md
  - Theory:
      - theory/decisions.md
      - theory/learning.md
      - theory/choosing.md
      - theory/bounds.md
      - theory/limits.md
      - theory/logs.md
      - theory/time.md
  - benchmarks.md
  - architecture.md
