"""Beside DuckDB and Polars

On 100,000 documents of generated news, in seconds by the clock on all cores. The peers work on a Parquet
copy, with a regular expression for words; the quicker of the two is shown. Their copy is only a copy, where
`ingest` also cleans URLs, reads dates, identifies languages, drops repeats and keeps a ledger.
"""

import tempfile
from pathlib import Path

import duckdb
import polars as pl
from generate import generate
from results import against, clocked, show

import corpuslab as cl

DOCUMENTS = 100_000
WORD = r"[\p{L}\d]+(?:-[\p{L}\d]+)*"
QUOTED = "«([а-яё-]+ [а-яё-]+)»"
PHRASE = "круглый стол"


def jobs(corpus, file, copy):
    """Each job as ours, DuckDB's and Polars'. All three give a number, which must agree."""
    text, year = pl.col("text").str.to_lowercase(), pl.col("date").str.head(4)

    def sql(query):
        return lambda: duckdb.sql(query.replace("news", f"'{copy}'")).fetchall()[0][-1]

    def most_found(pattern):
        found = text.str.extract_all(pattern).explode().drop_nulls().alias("item")
        counts = pl.scan_parquet(copy).select(found).group_by("item").len().sort("len", descending=True)
        ranked = "SELECT item, count(*) AS n FROM found GROUP BY item ORDER BY n DESC"
        items = f"SELECT unnest(regexp_extract_all(lower(text), '{pattern}')) AS item FROM news"
        return (
            lambda: duckdb.sql(f"WITH found AS ({items}) {ranked}".replace("news", f"'{copy}'")).pl()["n"][0],
            lambda: counts.collect(engine="streaming")["len"][0],
        )

    def stored():
        pl.scan_ndjson(file).unnest("metadata").sink_parquet(copy)
        return pl.scan_parquet(copy).select(pl.len()).collect().item()

    def yearly(count):
        return lambda: pl.scan_parquet(copy).group_by(year).agg(n=count).collect()["n"].max()

    def words():
        return cl.frequencies(corpus)["frequency"][0]

    def quoted():
        return cl.quoted_ngrams(corpus)["frequency"][0]

    uses = f"sum(len(regexp_extract_all(lower(text), '{PHRASE}')))"
    return {
        "JSON Lines to stored documents": (
            lambda: cl.ingest(corpus, file) is not None and len(corpus),
            lambda: duckdb.execute(f"COPY (SELECT metadata.*, text FROM '{file}') TO '{copy}'").fetchone()[0],
            stored,
        ),
        "counts by year": (
            lambda: cl.counts_over_time(corpus, group=None)["documents"].max(),
            sql("SELECT count(*) AS n FROM news GROUP BY date[:4] ORDER BY n DESC"),
            yearly(pl.len()),
        ),
        "the first word list, with indexing": (words, *most_found(WORD)),
        "a later word list": (words, *most_found(WORD)),
        "the first list of quoted bigrams": (quoted, *most_found(QUOTED)),
        "a later one": (quoted, *most_found(QUOTED)),
        "a phrase's uses by year": (
            lambda: cl.trend(corpus, PHRASE, by="year")["hits"].max(),
            sql(f"SELECT {uses} AS n FROM news GROUP BY date[:4] ORDER BY n DESC"),
            yearly(text.str.count_matches(PHRASE, literal=True).sum()),
        ),
    }


def compared(folder, documents):
    file = generate(folder / "in.jsonl", documents, seed=3)
    for job, sides in jobs(cl.Corpus(folder / "corpus", "ru"), file, folder / "copy.parquet").items():
        (answer, ours), *peers = map(clocked, sides)
        assert all(0.9 < answer / float(theirs) < 1.1 for theirs, _ in peers), (job, answer, peers)
        seconds, peer = min(zip((seconds for _, seconds in peers), ["DuckDB", "Polars"], strict=True))
        yield against(job, peer, ours, seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        list(compared(Path(scratch, "small"), 2000))  # imports are not timed
        show(list(compared(Path(scratch, "large"), DOCUMENTS)))
