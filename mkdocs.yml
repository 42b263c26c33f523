# The manual as a site. `make docs` runs the notebooks and builds it in site/.
site_name: corpuslab
strict: true
use_directory_urls: false
hooks: [docs/build_site.py]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # nothing is loaded from the internet
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.tabs, search.highlight]
extra_css: [site.css]
plugins:
  - search:
      separator: '[\s\-.,:()=`"]+'
markdown_extensions:
  - attr_list
  - md_in_html
  - pymdownx.superfences
  - toc: {permalink: true}

nav:
  - Start:
      - index.md
      - tutorial-own-texts.md
      - tutorial-acts.md
      - tutorial-news.md
      - other-tools.md
      - practice-web.md
  - Build a corpus:
      - Your own files: [files.md, tables.md, sources.md, formats.md, pdf.md, html.md]
      - The web: [search.md, fetching.md, crawl.md, harvest.md, bootcat.md]
      - Annotation: [tokens.md, language.md, syntax.md]
      - corpus.md
  - Study it:
      - explore.md
      - groups.md
      - audit.md
      - laws.md
      - concordance.md
      - coding.md
      - sketches.md
      - change.md
      - formulas.md
      - news.md
      - strategies.md
  - Publish: [studies.md, reports.md, sharing.md, ethics.md]
  - Notebooks: [gallery/index.md]
  - Reference: [api.md, parameters.md, limits.md, performance.md, scale.md, architecture.md, CHANGELOG.md]
