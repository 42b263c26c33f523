"""At NewsRu's size

`params/newsru.yaml` is run by the command on [generated news](../benchmarks/generate.py), on all cores, by
today's code and by the first release. NewsRu has 2.7 million documents. Times are by the clock. Memory is the
sum over all processes, without mapped files. The later calls are made in a new process, whose imports are not
timed, and so is the adding of a day. Each query has words that it has not met; a word list, once made, is
stored. The view cuts through every shard.
"""

# python benchmarks/newsru_size.py [DOCUMENTS]
# CORPUSLAB_NEWS may name a folder, in which the generated text is then kept for the next run.

import os
import shutil
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import released
import yaml
from generate import BATCH, batch
from meter import run_command
from results import against, aim, clocked, limited, show

import corpuslab as cl

DOCUMENTS = 2_700_000
A_DAY = 600
VIEW = {"source": "vesti.example", "start": 2010}
ANNOTATING = "08-annotate.ipynb"
RANKS = {"a rare lemma": 20_000, "a middling lemma": 1000}
# A call, the seconds that it may take, and what stands for {} in its four uses.
CALLS = [
    ("cl.frequencies(corpus)", 1, ",,,"),
    ("cl.frequencies(corpus, 'lemma')", 1, ",,,"),
    ("cl.concordance(corpus, '{}', 50)", 1, "дорожная карта,круглый стол,северный мост,новая волна"),
    ("cl.chronology(corpus, '{}')", 1, "холодная война,красная звезда,единый фронт,белый город"),
    ("""cl.concordance(corpus, '[lemma="{}"] [upos="ADJ"] [upos="NOUN"]', 50)""", 3, "в,на,с,по"),
]
USES = ["corpus", "corpus, next", "view", "view, next"]


def lines_of(documents, first):
    return batch(first, min(BATCH, documents - first), documents, seed=0).write_ndjson().encode()


def generated(folder, documents):
    """The file that generate.py would write, made on all cores."""
    if not (path := folder / f"news-{documents}.jsonl").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with (
            get_context("spawn").Pool() as pool,
            (unfinished := path.with_suffix(".part")).open("wb") as file,
        ):
            file.writelines(pool.imap(partial(lines_of, documents), range(0, documents, BATCH)))
        unfinished.rename(path)
    return path


def run_study(folder, news, is_released):
    env = released.environment(is_released)
    params = yaml.safe_load(Path(env["PYTHONPATH"], "params", "newsru.yaml").read_bytes())
    params |= {"inputs": str(news), "phrases": ["дорожная карта"]}
    if ANNOTATING not in params["notebooks"]:
        params["notebooks"].insert(1, ANNOTATING)
    folder.mkdir()
    (folder / "newsru.yaml").write_text(yaml.safe_dump(params), encoding="utf-8")
    return run_command(folder, "run", "newsru.yaml", env=env)


def later_calls(path):
    for name in ("Corpus", "frequencies", "concordance", "chronology"):
        getattr(cl, name)
    seconds = {"opening the corpus": clocked(lambda: len(cl.Corpus(path)))[1]}
    whole = cl.Corpus(path)
    view, seconds["making a view, by source and date"] = clocked(lambda: whole.where(**VIEW))
    for call, _, words in CALLS:
        seconds[call] = []
        for corpus, word in zip([whole, whole, view, view], words.split(","), strict=True):
            table, time = clocked(eval, call.format(word), {"cl": cl, "corpus": corpus})
            assert len(table), call
            seconds[call].append(time)
    lemmas = cl.frequencies(whole, "lemma", limit=2 * max(RANKS.values()))["item"]
    for name, rank in RANKS.items():
        chosen = [lemma for lemma in lemmas[rank:] if lemma.isalpha()][:5]
        found = [clocked(cl.concordance, whole, f'[lemma="{lemma}"]', 20) for lemma in chosen]
        seconds[name] = median(time for _, time in found)
        assert any(len(lines) for lines, _ in found)  # the release misses some names that it lists
    return seconds


def add_a_day(path, file, model):
    corpus, ingest, annotate = cl.Corpus(path), cl.ingest, cl.annotate
    before = len(corpus)
    steps = {
        f"adding a day of {A_DAY} documents": lambda: ingest(corpus, file),
        "indexing and annotating it": lambda: annotate(corpus, **({"model": model} if model else {})),
        "finding the duplicates again": lambda: corpus.where(duplicate=False),
    }
    seconds = {what: clocked(step)[1] for what, step in steps.items()}
    assert len(corpus) == before + A_DAY
    return seconds | {"answers": len(corpus.where(duplicate=True))}


def measured(folder, news, day, is_released):
    used, path = run_study(folder, news, is_released), folder / "corpora" / "newsru"
    size = sum(file.stat().st_size for file in path.rglob("*"))
    calls = released.run(__file__, "later_calls", path, released=is_released)
    # The release has only this tagger for Russian, and takes no name for it.
    steps = released.run(
        __file__, "add_a_day", path, day, "" if is_released else "fast", released=is_released
    )
    shutil.rmtree(folder)
    return used, size, calls, steps


def main(folder, documents):
    news = generated(Path(os.environ.get("CORPUSLAB_NEWS") or folder).resolve(), documents)
    batch(documents, A_DAY, documents, seed=0).write_ndjson(day := folder / "day.jsonl")
    used, size, calls, steps = measured(folder / "today", news, day, False)
    used_then, size_then, calls_then, steps_then = measured(folder / "released", news, day, True)
    assert steps.pop("answers") == steps_then.pop("answers")
    beside = partial(against, peer=released.NAME)
    rows = [
        beside("the study and its report", ours=used.seconds, theirs=used_then.seconds, target=2.2),
        beside("its CPU time", ours=used.cpu, theirs=used_then.cpu, target=None),
        *(beside(step, ours=steps[step], theirs=steps_then[step], target=None) for step in steps),
        beside("a day in all", ours=sum(steps.values()), theirs=sum(steps_then.values()), target=3),
        *(
            beside(f"{name}, 20 lines", ours=calls[name], theirs=calls_then[name], target=15)
            for name in RANKS
        ),
    ]
    show(rows, f"Seconds for {documents:,} documents:")
    text = news.stat().st_size
    costs = [
        ("the study's memory at most", used.gigabytes, used_then.gigabytes, "GB", 4),
        ("the folder, against the JSON Lines file", size / text, size_then / text, "times", 1.5),
        *((f"{name}, 20 lines", calls[name] * 1000, calls_then[name] * 1000, "ms", 30) for name in RANKS),
        *((name, calls[name], calls_then[name], "s", None) for name in list(calls)[:2]),
    ]
    show([limited(what, now, unit, most) | {released.NAME: then} for what, now, then, unit, most in costs])
    rows = [
        {"call": f"`{call.format('…')}`"}
        | {use: f"{a:.2f} ({b:.2f})" for use, a, b in zip(USES, calls[call], calls_then[call], strict=True)}
        | {"target": aim(f"under {most} s", max(calls[call]) < most)}
        for call, most, _ in CALLS
    ]
    show(
        rows,
        f"Seconds for a call's first use in that process and the next, with {released.NAME}'s in brackets:",
    )


if __name__ == "__main__":
    released.start(main, DOCUMENTS, later_calls, add_a_day)
