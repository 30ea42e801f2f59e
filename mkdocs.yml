# The manual, which Zensical builds. See CONTRIBUTING.md.
site_name: regioncov
site_description: Template matching, tracking and image search with region covariance descriptors
use_directory_urls: false  # So that the built pages also link to each other without a server.
watch: [src]

nav:
  - Home: README.md
  - Recipes: recipes.md
  - Guides:
      - Finding: finding.md
      - The semantic method: semantic.md
      - Tracking: tracking.md
      - Searching a collection: searching.md
      - Duplicates: duplicates.md
      - Classifying: learning.md
      - Detecting: detecting.md
      - Restoring: restoring.md
      - Descriptors and distances: descriptors.md
      - Estimators and evaluation: estimators.md
      - The descriptor study: study.md
  - Background:
      - Region covariance, and cells: region-covariance.md
      - The matcher: matcher.md
      - The two papers: papers.md
      - Bibliography: bibliography.md
      - Benchmarks: benchmarks.md
      - Benchmark data: datasets.md
  - Reference:
      - API: api.md
      - Conventions and limits: conventions.md
      - File formats: formats.md
      - Architecture: architecture.md
      - Refitting: refitting.md

theme:
  font: false  # The pages ask no other host for anything.
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]
extra_css: [manual.css]

markdown_extensions:
  - pymdownx.superfences
  - tables
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {ignore_init_summary: true}
            heading_level: 3
            inherited_members: [fit, predict, save, transform]
            line_length: 90
            members: false  # A class lists its public ones in docs/api.md.
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
