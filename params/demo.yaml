# PAWaC's pipeline on the practice web: no internet and no key are needed.
# To use real documents, add `practice_files: path/to/a/folder` and give `study` a new name.
# For lemmas and tags, list 08-annotate.ipynb after 04-convert.ipynb: it fetches a model once.
# 43-syntax-and-names.ipynb adds trees and names.
study: demo
title: Municipal acts from the practice web
language: it
practice: true

terms: [delibera, determina, deliberazione, determinazione]
filetype: pdf
results: 300

notebooks:
  - 01-search.ipynb
  - 02-clean-urls.ipynb
  - 03-download.ipynb
  - 04-convert.ipynb
  - 10-profile.ipynb
  - 11-word-lists.ipynb
  - 12-zipf.ipynb
  - 13-heaps.ipynb
  - 14-luhn.ipynb
  - 20-counts-over-time.ipynb
  - 21-title-similarity.ipynb
  - 32-compare-strategies.ipynb
  - 09-export.ipynb
