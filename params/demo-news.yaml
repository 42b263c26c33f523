# NewsRu's pipeline on the practice web's three news sites: no internet and no key are needed.
study: demo-news
title: News from the practice web
language: ru
practice: true

notebooks:
  - 07-harvest.ipynb
  - 12-zipf.ipynb
  - 20-counts-over-time.ipynb
  - 21-title-similarity.ipynb
  - 22-duplicates.ipynb
  - 23-quoted-phrases.ipynb
  - 24-phrase-histories.ipynb
