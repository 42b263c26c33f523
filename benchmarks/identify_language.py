"""Identifying languages

Real headlines and articles, and treebank sentences put into capitals.
"""

import csv
import gzip
import json
from collections.abc import Iterator
from pathlib import Path

from results import DATA, show, timed

from corpuslab.language.identify import identify


def read_lines(path: Path) -> list[str]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(file)


def samples(data: Path) -> Iterator[tuple[str, str, list[str]]]:
    headlines = csv.DictReader(read_lines(data / "news/lenta-headlines.csv.gz"))
    yield "lenta headlines", "ru", [row["titles"] for row in headlines]
    for name, language in (("lenta", "ru"), ("ng", "ru"), ("wikinews", "en")):
        lines = read_lines(data / f"news/{name}.jsonl.gz")
        yield f"{name} articles", language, [json.loads(line)["text"] for line in lines]
    for name in ("it_vit", "pl_pdb", "en_ewt"):
        lines = read_lines(data / f"treebanks/{name}-dev.conllu.gz")
        sentences = [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]
        yield f"{name}, in capitals", name[:2], [text.upper() for text in sentences if len(text) > 30]


if __name__ == "__main__":
    identify(["The first call loads the model."])
    rows = []
    for name, language, texts in samples(DATA):
        found, seconds = timed(identify, texts, language)
        right, unknown = found.count(language), found.count(None)
        counts = {"right": right, "no answer": unknown, "wrong": len(texts) - right - unknown}
        rows.append({"texts": name, **counts, "a CPU second": len(texts) / seconds})
    show(rows)
