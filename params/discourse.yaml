# A discourse study of your own texts: keywords, lines, collocates, word sketches, trends, formulas and coding.
#
# Put the texts in data/texts and a sheet about them, with a row for each file, in data/metadata.csv. Or name others:
#     corpuslab run discourse -p inputs speeches -p metadata speeches.xlsx -p group party
study: discourse
title: A discourse study
inputs: data/texts
metadata: data/metadata.csv # null if the inputs are tables that hold their own

# What to compare: a column, such as `party`, or periods, such as {before: [null, 1974], after: [1975, null]}.
group: source
collocate_unit: lemma

# With null, each notebook takes a frequent word of the corpus.
query: null # a phrase or CQL, for the lines, the collocates, the trend and the coding
lemma: null # the word to sketch
other_lemma: null # and one to contrast it with
codes: [positive, neutral, negative] # open 47-coding.ipynb to code lines; the report counts them

notebooks:
  - 05-ingest.ipynb
  - 08-annotate.ipynb
  - 34-keywords.ipynb
  - 40-concordance.ipynb
  - 41-collocations.ipynb
  - 43-syntax-and-names.ipynb
  - 44-word-sketches.ipynb
  - 42-trends.ipynb
  - 45-formulas.ipynb
  - 47-coding.ipynb
