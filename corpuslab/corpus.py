"""`cl.Corpus`: the stored corpus as users meet it, with pandas tables."""

from corpuslab.store.corpus import StoredCorpus


class Corpus(StoredCorpus):
    """A corpus folder."""
