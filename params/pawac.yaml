# PAWaC's study on the real web, for Tuscany's ten provincial capitals: 120 queries.
# It needs a search engine; docs/search.md says how to start SearXNG or use another.
# The first run's shares are estimated by the classifier. To check them, open notebooks/30-label.ipynb,
# set `study = "pawac"`, label the sample, and run this study again.
study: pawac
title: Municipal acts of Tuscany
language: it
practice: false

engine: searxng
# endpoint: http://localhost:8888
# contact: you@example.org  # lets site owners reach you
delay: null  # one second between two requests to a host
filetype: pdf
results: 300
max_requests: 4000  # a search that may cost more is not begun

templates:
  name: '"comune di {place}" {term}'
  site: 'site:{site} {term}'
  phrase: '"comune di {place}" "{term} n."'
terms: [delibera, determina, deliberazione, determinazione]

# For all of Tuscany, give a table instead (docs/strategies.md says where to get one):
#   places: comuni.csv
#   places_where: {regione: Toscana}
# Populations are ISTAT's for 2025, in round thousands; the sites are as in IndicePA.
places:
  - {place: Arezzo, site: comune.arezzo.it, population: 96000}
  - {place: Firenze, site: comune.fi.it, population: 362000}
  - {place: Grosseto, site: comune.grosseto.it, population: 81000}
  - {place: Livorno, site: comune.livorno.it, population: 153000}
  - {place: Lucca, site: comune.lucca.it, population: 89000}
  - {place: Massa, site: comune.massa.ms.it, population: 66000}
  - {place: Pisa, site: comune.pisa.it, population: 89000}
  - {place: Pistoia, site: comune.pistoia.it, population: 89000}
  - {place: Prato, site: comune.prato.it, population: 197000}
  - {place: Siena, site: comune.siena.it, population: 53000}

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
  - 08-annotate.ipynb
  - 10-profile.ipynb
  - 12-zipf.ipynb
  - 34-keywords.ipynb
  - 35-training-corpus.ipynb
  - 09-export.ipynb
