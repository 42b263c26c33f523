"""The panel

On 25 million tokens of generated news, from a click until the kernel has the answer ready to send. Each time
is the median of three panels, each with other words and a newly opened corpus. What a corpus stores once
(its index, lemmas, duplicates and quotations) is made beforehand.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from generate import generate
from results import show

import corpuslab as cl

DOCUMENTS = 116_000
TARGET_MS, SHOWN = 300, 12
WORDS = [("россии", "страна", "в"), ("человека", "дело", "и"), ("время", "город", "на")]


def prepared(folder):
    corpus = cl.Corpus(folder / "corpus", "ru")
    if not len(corpus):
        cl.ingest(corpus, generate(folder / "news.jsonl", DOCUMENTS))
    cl.annotate(corpus, model="fast")
    cl.duplicates(corpus)
    cl.quoted_ngrams(corpus, lemmatize=True)
    return corpus.path


def actions(panel, word, lemma, commonest):
    def tab(page):
        return lambda: setattr(panel.tabs, "selected_index", panel.tabs.children.index(page))

    def put(widget, value):
        return lambda: setattr(widget, "value", value)

    lines, near, trends, words = panel.concordance, panel.collocations, panel.trends, panel.frequencies
    filters, source = panel.filters, panel.filters.by_column["source"].control
    return [
        ("overview by month", put(panel.overview.by, "month")),
        ("word list", tab(words)),
        ("word list, next page", words.next.click),
        ("word list without stop words", put(words.stop_words, True)),
        (None, put(words.stop_words, False)),
        ("lemma list", put(words.unit, "lemma")),
        ("part-of-speech list", put(words.unit, "upos")),
        (None, put(words.unit, "word")),
        ("a word's lines", lambda: words.rows.follow(5)),
        ("concordance of a word", put(lines.query, word)),
        ("concordance, next page", lines.next.click),
        ("concordance, sorted", put(lines.sort, "right")),
        ("concordance, grouped by source", put(lines.group, "source")),
        ("concordance, sampled", put(lines.sample, 100)),
        ("concordance, counts by source", put(lines.kind, "counts")),
        ("concordance, counts by word", put(lines.group, "")),
        (None, put(lines.sample, "")),
        (None, put(lines.kind, "lines")),
        ("concordance of the commonest word, sorted", put(lines.query, commonest)),
        ("concordance of a wildcard phrase, sorted", put(lines.query, f"{word[:4]}* {commonest}")),
        ("concordance of three tags, sorted", put(lines.query, '[upos="ADP"] [upos="ADJ"] [upos="NOUN"]')),
        (
            "concordance of CQL with a gap, sorted",
            put(lines.query, f'[lemma="{lemma}"] []{{0,3}} [upos="VERB"]'),
        ),
        ("a line's document", lambda: lines.rows.follow(3)),
        (None, lambda: panel.read(word)),
        ("collocations", tab(near)),
        ("collocations by lemma", put(near.unit, "lemma")),
        ("collocations by pattern", put(near.pattern, '[upos="ADJ"] _')),
        (None, put(near.pattern, "")),
        ("a collocate's lines", lambda: near.rows.follow(0)),
        (None, tab(near)),
        ("collocations of the commonest word", put(near.query, commonest)),
        (None, put(near.query, word)),
        ("trend", tab(trends)),
        ("trend by source", put(trends.group, "source")),
        ("trend by source and month", put(trends.by, "month")),
        ("dispersion", put(trends.kind, "dispersion")),
        ("quoted or not", put(trends.kind, "chronology")),
        ("quoted phrases", tab(panel.quoted)),
        ("quoted phrases, inflected forms joined", put(panel.quoted.lemmatize, True)),
        ("duplicates", tab(panel.duplicates)),
        ("ledger", tab(panel.ledger)),
        (None, lambda: panel.read(word)),
        ("concordance, filter by source", put(source, "vesti.example")),
        ("word list of a source", tab(words)),
        ("word list, filter by dates", put(filters.start, "2010")),
        ("collocations by lemma, filtered", tab(near)),
        ("overview, filtered", tab(panel.overview)),
        (None, put(source, "")),
        (None, put(filters.start, "")),
        (None, tab(words)),
        ("word list, without duplicates", put(filters.distinct, True)),
    ]


def main(folder):
    path, times = prepared(folder), {}
    for words in WORDS:
        panel = cl.explore(cl.Corpus(path), folder=folder / "saved")
        for name, action in actions(panel, *words):
            start = time.perf_counter()
            action()
            spent = 1000 * (time.perf_counter() - start)
            assert not panel.current.error.value, (name, panel.current.error.value)
            if name:
                assert panel.current.code.value, name
                times.setdefault(name, []).append(spent)
    rows = [{"action": name, "ms": statistics.median(ms), "slowest": max(ms)} for name, ms in times.items()]
    usually, always = (sum(row[name] <= TARGET_MS for row in rows) for name in ("ms", "slowest"))
    rows.sort(key=lambda row: -row["slowest"])
    caption = (
        f"Of {len(rows)} actions, {usually} answer within {TARGET_MS} ms, and {always} did so every time."
    )
    show(rows[:SHOWN], f"{caption} The others pay once, for an import or for a list that is then stored.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
