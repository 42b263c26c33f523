# A focused crawl of the practice web's encyclopedia, and a comparison of the visiting policies.
# For a real site: set `practice: false`, and give a new `study` name, and your own seeds, topic and contact.
study: crawl
title: A focused crawl
language: it
practice: true

seed_urls: [http://enciclopedia.example/]
policy: topic
topic: [pianeta, stella, galassia, telescopio, orbita]  # or sample files, or URLs
max_pages: 200
contact: null  # your e-mail or web address, so that site owners can reach you

policies: [bfs, dfs, random, popularity, topic]  # each costs up to max_pages more requests; [] for none
relevant_urls: /astronomia/  # null tells relevant pages by their words

notebooks:
  - 06-crawl.ipynb
  - 12-zipf.ipynb
