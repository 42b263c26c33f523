"""Indexing, concordances and collocations of 2 million tokens, beside Conc, on one core.

python benchmarks/concordance.py [NEWS.jsonl[.gz] ...]     Russian news; without any, generated news

Conc pins other versions of our libraries, so it runs in its own Python, named by CONC_PYTHON:
    python -m venv conc && conc/bin/pip install conc
Both sides get the same texts and the same queries, from common words to rare ones. Each query is new to
both, and asks for 20 lines sorted by the right context, or the 20 best collocates within 5 tokens.
"Displayed" adds making the HTML that a notebook shows.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ.update(dict.fromkeys(["POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1"))

DOCUMENTS = 8900  # of generated news, for 2 million tokens
RANKS = {"common": range(1, 11), "middling": range(100, 120), "rare": range(3000, 3020)}


def timed(work, *arguments, **options):
    began = time.process_time()
    result = work(*arguments, **options)
    return time.process_time() - began, result


def measured(queries, concordance, collocates, hits, html):
    """CPU seconds and answers. The first call of each kind, which loads and caches, is timed by itself."""
    times = {}
    for kind, chosen in queries.items():
        found = [timed(concordance, query) for query in chosen]
        times[f"concordance, {kind}"] = [(seconds, hits(lines)) for seconds, lines in found]
        times[f"concordance displayed, {kind}"] = [
            (seconds + timed(html, lines)[0], hits(lines)) for seconds, lines in found
        ]
        times[f"collocations, {kind}"] = [timed(collocates, query) for query in chosen]
    return dict(sorted(times.items(), key=lambda item: item[0].split(",")[0]))


def run_conc(folder):
    from conc.conc import Conc
    from conc.corpus import Corpus

    job = json.loads((folder / "job.json").read_text(encoding="utf-8"))
    build, corpus = timed(
        Corpus("news").build_from_csv, str(folder / "texts.csv"), str(folder / "conc"), model=job["model"]
    )
    conc = Conc(corpus)
    times = measured(
        job["queries"],
        lambda query: conc.concordance(query, page_size=20),
        lambda query: collocated(conc.collocates(query, page_size=20, min_collocate_frequency=3).df),
        lambda lines: int(lines.summary_data.get("total_count", 0)),
        lambda lines: lines.to_html(),
    )
    (folder / "conc.json").write_text(json.dumps({"index": [(build, 0)]} | times), encoding="utf-8")


def collocated(table):
    return table["token"].to_list() if table.height else []


def chosen_queries(corpus):
    import corpuslab as cl

    words = cl.frequencies(corpus, limit=4000)["item"]
    words = words[words.str.fullmatch("[а-я]+")].to_list()
    pairs = cl.frequencies(corpus, n=2, limit=400)["item"]
    queries = {"first call": [words[50]]} | {
        f"{kind} word": [words[r] for r in RANKS[kind]] for kind in RANKS
    }
    return queries | {"phrase": pairs[pairs.str.fullmatch("[а-я ]+")].to_list()[10:210:10]}


def main(folder, files):
    import pandas as pd
    from generate import generate

    import corpuslab as cl
    from corpuslab.language.index import open_index
    from corpuslab.language.taggers import model_folder

    source = cl.Corpus(folder / "source", "ru")
    cl.ingest(source, files or generate(folder / "news.jsonl", DOCUMENTS), workers=1)
    source.where(empty=False).documents(["url", "text"]).to_csv(folder / "texts.csv", index=False)
    queries = chosen_queries(source)
    job = {"queries": queries, "model": str(model_folder("en"))}  # Conc uses only the model's tokeniser
    (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")

    corpus = cl.Corpus(folder / "ours", "ru")
    build, index = timed(lambda: (cl.ingest(corpus, folder / "texts.csv", 1), open_index(corpus, 1))[1])
    ours = {"index": [(build, 0)]} | measured(
        queries,
        lambda query: cl.concordance(corpus, query, 20, sort="right"),
        lambda query: cl.collocations(corpus, query, limit=20)["item"].to_list(),
        lambda lines: lines.attrs["hits"],
        lambda lines: lines._repr_html_(),
    )
    subprocess.run([os.environ.get("CONC_PYTHON", sys.executable), __file__, "--conc", folder], check=True)
    theirs = json.loads((folder / "conc.json").read_text(encoding="utf-8"))

    rows = []
    for task, mine in ours.items():
        a, b = (1000 * statistics.median(seconds for seconds, _ in side) for side in (mine, theirs[task]))
        answers = [(one, other) for (_, one), (_, other) in zip(mine, theirs[task], strict=True)]
        agreement = statistics.mean(agreed(*pair) for pair in answers) if task != "index" else None
        rows.append((task, a, b, b / a, agreement))
        assert not task.startswith("concordance") or agreement > 0.9, (task, answers)
    print(f"{sum(len(index.tokens(shard).ids) for shard in index.shards):,} tokens; median CPU ms")
    table = pd.DataFrame(rows, columns=["task", "corpuslab", "Conc", "times as fast", "agreement"])
    print(table.to_string(index=False, na_rep="", float_format="{:,.2f}".format))


def agreed(one, other):
    """The ratio of two counts of hits, or the share of collocates in both lists. The tokenisers differ."""
    if isinstance(one, int):
        return min(one, other) / max(one, other, 1)
    return len(set(one) & set(other)) / max(len(one), len(other)) if one or other else 1


if __name__ == "__main__":
    if sys.argv[1:2] == ["--conc"]:
        run_conc(Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            main(Path(scratch), sys.argv[1:])
