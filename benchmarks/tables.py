"""Tables in, annotated text out

Generated news is ingested and exported by today's code and by the first release, each time in a new process
whose imports are not timed. The exports must agree in length. With one worker, Polars still uses its
own threads; with two, their start is timed as well. An ingest's time is the median of three rounds.
"""

# python benchmarks/tables.py [DOCUMENTS]

import shutil

import polars as pl
import released
from generate import generate
from meter import Meter
from results import against, show

import corpuslab as cl

DOCUMENTS = 100_000
WORKERS = {"one": 1, "two": 2, "old": 1}
EXPORTS = {"vertical": "vertical export", "conllu": "CoNLL-U export"}


def ingested(path, file, workers):
    corpus, ingest = cl.Corpus(path, "ru"), cl.ingest
    with Meter() as used:
        ingest(corpus, file, int(workers))
    return {"cpu": used.cpu, "seconds": used.seconds, "answer": len(corpus)}


def exported(path, model):
    corpus, export, results = cl.Corpus(path), cl.export, {}
    cl.annotate(corpus, **({"model": model} if model else {}))
    for format in EXPORTS:
        with Meter() as used:
            file = export(corpus, f"{path}.out", format)
        with file.open("rb") as stream:
            lines = sum(block.count(b"\n") for block in iter(lambda: stream.read(1 << 20), b""))
        results[format] = {"cpu": used.cpu, "answer": lines}
        file.unlink()
    return results


def ingest_anew(path, file):
    shutil.rmtree(path, ignore_errors=True)
    return released.run(__file__, "ingested", path, file, WORKERS[path.name], released=path.name == "old")


def compared(job, peer, ours, theirs, cost, target):
    assert abs(ours["answer"] / theirs["answer"] - 1) < 0.001, (job, ours, theirs)
    return against(job, peer, ours[cost], theirs[cost], target)


def main(folder, documents):
    files = {"JSON Lines": generate(folder / "news.jsonl", documents, seed=7), "CSV": folder / "news.csv"}
    flat = pl.scan_ndjson(files["JSON Lines"]).unnest("metadata").with_columns(pl.col("tags").list.join("; "))
    flat.sink_csv(files["CSV"])
    by_cpu, by_clock = [], []
    for kind, file in files.items():
        rounds = [[ingest_anew(folder / kind / way, file) for way in WORKERS] for _ in range(3)]
        one, two, theirs = (
            pl.DataFrame(way).median().row(0, named=True) for way in zip(*rounds, strict=True)
        )
        by_cpu.append(compared(f"ingesting {kind}", released.NAME, one, theirs, "cpu", 2))
        by_clock.append(
            compared(f"ingesting {kind} with two workers", "one worker", two, one, "seconds", 1.8)
        )
    # The release has only this tagger for Russian, and takes no name for it.
    ours = released.run(__file__, "exported", folder / "CSV" / "one", "fast", released=False)
    theirs = released.run(__file__, "exported", folder / "CSV" / "old", "", released=True)
    by_cpu += [
        compared(job, released.NAME, ours[one], theirs[one], "cpu", 3.8) for one, job in EXPORTS.items()
    ]
    show(by_cpu, f"CPU seconds for {documents:,} documents:")
    show(by_clock, "Seconds by the clock:")


if __name__ == "__main__":
    released.start(main, DOCUMENTS, ingested, exported)
