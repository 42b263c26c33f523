"""How rightly and how fast languages are identified: `python benchmarks/identify_language.py [DATA]`."""

import csv
import gzip
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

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


def main(data: Path) -> None:
    start = time.process_time()
    identify(["The first call loads the model."])
    print(f"load: {time.process_time() - start:.2f} s")
    print(f"{'texts':20} {'count':>6} {'right':>7} {'none':>5} {'wrong':>5} {'per CPU s':>10}")
    for name, language, texts in samples(data):
        start = time.process_time()
        found = identify(texts, language)
        rate = len(texts) / (time.process_time() - start)
        right, unknown = found.count(language), found.count(None)
        wrong = len(texts) - right - unknown
        print(f"{name:20} {len(texts):6} {right / len(texts):7.2%} {unknown:5} {wrong:5} {rate:10,.0f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[2] / "shared/data")
