"""Nine queries

The corpus is 43 million tokens of generated news (`generate.py`, 200,000 documents, seed 7), annotated from
the dictionary. Each time is for the count and 20 lines, in CPU ms: the mean of five queries that the process
has not met, after one of each kind. Release 0.1.0 builds a corpus of its own. polars-corpus is given our
tokens as a table in memory, and one query of each kind; it pins another Polars, so it gets an environment of
its own. The counts must be equal, but polars-corpus leaves out a match that overlaps another.

CWB 3.4 is not packaged here. Where it was measured on this corpus, it was 2.6 times as fast as release 0.1.0
over the nine together, so the target of 5.3 stands for twice its speed.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import released
from results import against, own_python, show, timed

DOCUMENTS, SEED = 200_000, 7
TAGS = ["VERB ADP NOUN", "ADJ NOUN VERB", "NOUN ADP ADJ", "VERB ADJ NOUN", "ADP ADJ NOUN", "ADJ NOUN NOUN"]
TARGETS = {"a rare lemma": 15, "a middling lemma": 15}


def queries(lemmas, turn):
    """One of each kind. `lemmas` are in order of frequency."""

    def lemma(rank):
        return f'[lemma="{lemmas[rank + turn]}"]'

    long = [one for one in lemmas[400:] if len(one) > 5]
    return {
        "a rare lemma": lemma(20_000),
        "a middling lemma": lemma(1000),
        "a common lemma": lemma(30),
        "two lemmas": f'{lemma(200)} [lemma="в"]',
        "a gap, within a sentence": f'{lemma(300)} []{{0,3}} [upos="NOUN"] within s',
        "a prefix": f'[word="{long[turn][:4]}.*"]',
        "a suffix": f'[word=".*{long[100 + turn][-4:]}"]',
        "a tag and a lemma": f'[upos="ADJ"] {lemma(600)}',
        "three tags": " ".join(f'[upos="{tag}"]' for tag in TAGS[turn].split()),
    }


def build(path, news, model):
    import corpuslab as cl

    cl.ingest(corpus := cl.Corpus(path, "ru"), news)
    cl.annotate(corpus, **({"model": model} if model else {}))  # 0.1.0 had only the dictionary
    return [one for one in cl.frequencies(corpus, "lemma", limit=30_000)["item"] if one.isalpha()]


def search(path, asked):
    """For each kind, the hits and seconds of each query after the first."""
    import corpuslab as cl

    corpus, found = cl.Corpus(path), {}
    for turn in json.loads(Path(asked).read_bytes()):
        for kind, query in turn.items():
            lines, seconds = timed(cl.concordance, corpus, query, 20)
            found.setdefault(kind, []).append((lines.attrs["hits"], seconds))
    return {kind: each[1:] for kind, each in found.items()}


def write_tokens(path, file):
    import numpy as np
    import polars as pl

    import corpuslab as cl
    from corpuslab.index.attributes import attribute
    from corpuslab.index.build import open_index
    from corpuslab.query.view_index import folded_attribute

    index = open_index(cl.Corpus(path))
    names = {"word": "token", "lemma": "lemma", "upos": None}
    read = {
        name: folded_attribute(index, unit) if unit else attribute(index, name)
        for name, unit in names.items()
    }
    table = {
        name: one.strings.gather(np.concatenate(list(map(one.ids, index.shards))))
        for name, one in read.items()
    }
    shards = [index.tokens(shard) for shard in index.shards]
    sizes = np.concatenate([np.diff(one.document_starts) for one in shards])
    table["sentence"] = np.cumsum(np.concatenate([one.opens_sentence() for one in shards]), dtype=np.uint32)
    table["document"] = np.arange(len(sizes), dtype=np.uint32).repeat(sizes)
    pl.DataFrame(table).write_parquet(file, compression="lz4")


def with_polars_corpus(file, asked):
    import polars as pl
    import polars_corpus

    def lines(query):
        unit = "sentence" if query.endswith(" within s") else "document"
        found = polars_corpus.search_cqp(tokens, query.removesuffix(" within s"), unit)
        found.head(20).concordance("word", window=8)
        return len(found)

    tokens = pl.read_parquet(file).rechunk()
    return {kind: timed(lines, query) for kind, query in json.loads(Path(asked).read_bytes())[1].items()}


def compare(folder):
    asked, tokens = folder / "queries.json", folder / "tokens.parquet"
    theirs = released.run(__file__, "search", folder / "released", asked, released=True)
    ours = released.run(__file__, "search", folder / "ours", asked, released=False)
    write_tokens(folder / "ours", tokens)
    command = [own_python("polars-corpus"), __file__, "with_polars_corpus", tokens, asked]
    other, rows = json.loads(subprocess.check_output(command).splitlines()[-1]), []
    for kind, each in ours.items():
        assert [hits for hits, _ in each] == [hits for hits, _ in theirs[kind]], kind
        assert other[kind][0] == each[0][0] or ("gap" in kind and 0.99 < other[kind][0] / each[0][0] < 1), (
            kind
        )
        a, b = (1000 * statistics.mean(seconds for _, seconds in side) for side in (each, theirs[kind]))
        rows.append(
            against(kind, released.NAME, a, b, TARGETS.get(kind)) | {"polars-corpus": 1000 * other[kind][1]}
        )
    a, b, c = (sum(row[name] for row in rows) for name in ("corpuslab", "the peer", "polars-corpus"))
    show([*rows, against("all nine", released.NAME, a, b, 5.3) | {"polars-corpus": c}])


def main(folder):
    from generate import generate

    news = generate(folder / "news.jsonl", DOCUMENTS, SEED)
    released.run(__file__, "build", folder / "released", news, "", released=True)
    lemmas = released.run(__file__, "build", folder / "ours", news, "fast", released=False)
    (folder / "queries.json").write_text(json.dumps([queries(lemmas, turn) for turn in range(len(TAGS))]))
    compare(folder)


if __name__ == "__main__":
    if sys.argv[1:]:
        step = {"build": build, "search": search, "with_polars_corpus": with_polars_corpus}[sys.argv[1]]
        print(json.dumps(step(*sys.argv[2:])))
    else:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            main(Path(scratch))
