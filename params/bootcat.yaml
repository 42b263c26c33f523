# BootCaT on the practice web's encyclopedia: five seed words grow into a corpus on astronomy.
# For the real web, set `practice: false`, give `study` a new name, and see docs/search.md for the engine.
study: bootcat
title: A corpus on astronomy from five seeds
language: it
practice: true

seeds: [stella, pianeta, galassia, orbita, telescopio]
rounds: 4
tuples_per_round: 10
tuple_length: 3
results: 10
seed: 0

# After reading a round's seeds in the report, change them and run again:
# seed_edits:
#   2: {drop: [presto, passare], add: [cometa]}

notebooks:
  - 33-bootcat.ipynb
  - 34-keywords.ipynb
  - 09-export.ipynb
