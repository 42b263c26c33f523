"""Concordances and collocations

Both sides get the same real Russian news and the same queries, from common words to rare ones. Each query is
new to both, and asks for 20 lines sorted by the right context, or the 20 best collocates within 5 tokens.
"Displayed" adds the HTML that a notebook shows. Conc's lines are made of tokens; ours are cut from the stored
text. Agreement is the ratio of the counts of hits, or the share of collocates in both lists.
Conc pins other versions of our libraries, so it gets an environment of its own.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from results import DATA, against, own_python, show, timed

FILES = [DATA / "news" / f"{name}.jsonl.gz" for name in ("ng", "lenta", "lenta-2025", "ria")]
RANKS = {"common": range(1, 11), "middling": range(100, 120), "rare": range(3000, 3020)}


def measured(queries, concordance, collocates, hits, html):
    """CPU seconds and answers. The first call of each kind, which loads and caches, is timed by itself."""
    times = {}
    for kind, chosen in queries.items():
        found = [timed(concordance, query) for query in chosen]
        times[f"concordance, {kind}"] = [(hits(lines), seconds) for lines, seconds in found]
        times[f"concordance displayed, {kind}"] = [
            (hits(lines), seconds + timed(html, lines)[1]) for lines, seconds in found
        ]
        times[f"collocations, {kind}"] = [timed(collocates, query) for query in chosen]
    return dict(sorted(times.items(), key=lambda item: item[0].split(",")[0]))


def run_conc(folder):
    from conc.conc import Conc
    from conc.corpus import Corpus

    job = json.loads((folder / "job.json").read_text(encoding="utf-8"))
    corpus, build = timed(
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
    (folder / "conc.json").write_text(json.dumps({"index": [(0, build)]} | times), encoding="utf-8")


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


def main(folder):
    import corpuslab as cl
    from corpuslab.index.build import open_index
    from corpuslab.language.taggers.pipelines import pipeline_folder

    source = cl.Corpus(folder / "source", "ru")
    cl.ingest(source, FILES, workers=1)
    source.where(empty=False).documents(["url", "text"]).to_csv(folder / "texts.csv", index=False)
    queries = chosen_queries(source)
    # Conc uses only the model's tokeniser.
    job = {"queries": queries, "model": str(pipeline_folder("en_core_web_sm"))}
    (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")

    corpus = cl.Corpus(folder / "ours", "ru")
    index, build = timed(lambda: (cl.ingest(corpus, folder / "texts.csv", 1), open_index(corpus, 1))[1])
    ours = {"index": [(0, build)]} | measured(
        queries,
        lambda query: cl.concordance(corpus, query, 20, sort="right"),
        lambda query: cl.collocations(corpus, query, limit=20)["item"].to_list(),
        lambda lines: lines.attrs["hits"],
        lambda lines: lines._repr_html_(),
    )
    subprocess.run([own_python("conc"), __file__, "--conc", folder], check=True, stdout=sys.stderr)
    theirs = json.loads((folder / "conc.json").read_text(encoding="utf-8"))

    rows = []
    for task, mine in ours.items():
        a, b = (1000 * statistics.median(seconds for _, seconds in side) for side in (mine, theirs[task]))
        answers = [(one, other) for (one, _), (other, _) in zip(mine, theirs[task], strict=True)]
        agreement = statistics.mean(agreed(*pair) for pair in answers) if task != "index" else ""
        rows.append(against(task, "Conc", a, b, 3 if task == "index" else 5) | {"agreement": agreement})
        assert not task.startswith("concordance") or agreement > 0.9, (task, answers)
    show(rows, f"Median CPU ms, on {sum(len(index.tokens(shard).ids) for shard in index.shards):,} tokens:")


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
            main(Path(scratch))
