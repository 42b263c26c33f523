# Query strategies compared on the practice web: no internet and no key are needed.
# To use real documents, add `practice_files: path/to/a/folder` and give `study` a new name.
# The first run's shares are estimated by the classifier. To check them, open notebooks/30-label.ipynb,
# set `study = "strategies"`, label the sample, and run this study again.
study: strategies
title: Which query strategy is best?
language: it
practice: true

# Any number of strategies. {place} is a town's name, {site} its web site, and {term} one of the terms.
templates:
  name: '"comune di {place}" {term}'
  site: 'site:{site} {term}'
  phrase: '"comune di {place}" "{term} n."'
terms: [delibera, determina, deliberazione, determinazione]
filetype: pdf
results: 300

sample_size: 100
seed: 0

notebooks:
  - 01-search.ipynb
  - 02-clean-urls.ipynb
  - 03-download.ipynb
  - 04-convert.ipynb
  - 30-label.ipynb
  - 31-classify.ipynb
  - 32-compare-strategies.ipynb
  - 35-training-corpus.ipynb
