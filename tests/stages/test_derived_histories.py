"""Random histories of a corpus in use. Whatever it has stored on the way, it answers as a fresh one does."""

import os
import random
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import corpuslab as cl
from corpuslab.analyse.quality import duplicates
from corpuslab.index import counts, positions
from corpuslab.store import shards

SEEDS = int(os.environ.get("CORPUSLAB_HISTORIES", 1))
STEPS = 6
WORDS = "город города городе мэр мэра закон законы новый новая решил решили совет Совет и в не".split()  # noqa: SIM905
QUERIES = ["совет", "город* и", '[lemma="город"] []{0,2} [lemma="закон"]', '"Совет"', "новинк*"]
# So that a few documents fill several shards and segments, and take the ways that a large corpus takes.
SMALL = [
    (shards, "SHARD_ROWS", 12),
    (positions, "SEGMENT_TOKENS", 900),
    (counts, "SUMMED_SHARDS", 2),
    (counts, "STORED_TOKENS", 50),
    (duplicates, "FEW_DOCUMENTS", 10),
]
KILLED_AT = f"""
import os, sys
import corpuslab as cl
for module, name, value in {[(module.__name__, name, value) for module, name, value in SMALL]}:
    setattr(__import__(module, fromlist=[name]), name, value)
corpus, countdown = cl.Corpus(sys.argv[1]), int(sys.argv[3])
def count(event, arguments):
    global countdown
    countdown -= event in ("os.rename", "os.remove")
    if not countdown:
        os._exit(9)
sys.addaudithook(count)
cl.ingest(corpus, sys.argv[2], 1, sync=True)
cl.annotate(corpus, 1, model="fast")
cl.frequencies(corpus, "lemma"), cl.duplicates(corpus), cl.concordance(corpus, "совет")
"""


class History:
    """Each document has a `mark`, by which both corpora and the model know it."""

    def __init__(self, folder, seed):
        self.random, self.top, self.data, self.count = random.Random(seed), folder, folder / "data", 0
        self.corpus = cl.Corpus(folder / "corpus", "ru")  # it stays open, as in a notebook
        self.days, self.excluded, self.labels, self.dates = {}, set(), {}, {}
        for _ in range(3):
            self.add_day()

    def rows(self):
        return [row for rows in self.days.values() for row in rows]

    def ids(self, corpus=None):
        return dict((corpus or self.corpus).documents(["mark", "id"]).to_numpy().tolist())

    def text(self):
        words = [*self.random.choices(WORDS, k=self.random.choice([8, 40])), f"новинка{self.count}"]
        if self.days and self.random.random() < 0.4:  # a copy, whole or nearly
            return self.random.choice(self.rows())["text"] + self.random.choice(["", " и", " в совет"])
        return " ".join(["Итак", *words])

    def row(self, day):
        self.count += 1
        row = {"url": f"http://a.example/{self.count}", "mark": self.count, "party": self.random.choice("AB")}
        return row | {"date": f"2020-01-{day:02}", "text": self.text()}

    def ingest(self, path=None):
        shutil.rmtree(self.data, ignore_errors=True)
        self.data.mkdir()
        for name, rows in self.days.items():
            pd.DataFrame(rows).to_csv(self.data / name, index=False)
        if path != "":
            cl.ingest(self.corpus, self.data / (path or ""), self.random.choice([1, 2]), sync=not path)

    # What users and machines do

    def add_day(self, ingested=True):
        day = self.random.choice([min(len(self.days) + 1, 28), self.random.randint(1, 28)])
        rows = [self.row(day) for _ in range(self.random.choice([2, 7, 15]))]
        self.days[name := f"{self.count:04}.csv"] = rows
        self.ingest(name if ingested else "")

    def edit(self):
        row = self.random.choice(self.rows())
        row["text"] = self.random.choice([f"{row['text']} мэр", self.text()])
        self.ingest()

    def delete(self):
        rows = self.days[name := self.random.choice(list(self.days))]
        del rows[self.random.randrange(len(rows)) :: self.random.choice([1, 99])]
        if not rows:
            del self.days[name]
        self.ingest() if self.days else self.add_day()

    def exclude(self):
        mark, id = self.random.choice(sorted(self.ids().items()))
        self.corpus.exclude(id)
        self.excluded.add(mark)

    def restore(self):
        self.corpus.restore()
        self.excluded = set()

    def correct_date(self):
        mark, id = self.random.choice(sorted(self.ids().items()))
        self.dates[mark] = f"2019-12-{self.random.randint(1, 28):02}"
        self.corpus.update(pd.DataFrame({"id": [id], "date": self.dates[mark]}))

    def label_and_code(self):
        for mark, id in self.random.choices(sorted(self.ids().items()), k=3):
            for person in self.random.choice(["A", "B", "AB"]):
                self.labels[mark, person] = self.random.choice(["correct", "wrong"])
                self.judge(self.corpus, id, person, self.labels[mark, person])

    @staticmethod
    def judge(corpus, id, person, answer):
        cl.set_labels(corpus, {id: answer}, person)
        line = pd.DataFrame({"document": [id], "start": 0, "end": len("Итак"), "code": answer})
        cl.set_codes(corpus, line, person, scheme="opening")

    def kill(self):
        self.add_day(ingested=False)
        command = [
            sys.executable,
            "-c",
            KILLED_AT,
            self.corpus.path,
            self.data,
            str(self.random.randint(1, 30)),
        ]
        assert subprocess.run(command, check=False).returncode in (0, 9)
        self.ingest()

    def derived_files(self):
        files = sorted(self.corpus.path.glob("[td][oe]*/**/*.arrow"))  # under tokens and derived
        return self.random.sample(files, min(len(files), self.random.choice([1, 3, 10])))

    def lose(self):
        for file in self.derived_files():
            file.unlink()

    def lose_folder(self):
        for file in self.derived_files()[:1]:
            inside = file.relative_to(self.corpus.path).parents[:-1]
            shutil.rmtree(self.corpus.path / self.random.choice(inside))

    def damage(self):
        for file in self.derived_files():
            data = bytearray(file.read_bytes())
            data[self.random.randrange(len(data))] ^= 1
            file.unlink()
            file.write_bytes(data[: self.random.choice([None, len(data) // 2])])
        self.corpus.repair()

    # The checks

    def answers(self, corpus, view):
        cl.annotate(corpus, 1, model="fast")
        marks = {id: mark for mark, id in self.ids(corpus).items()}
        part = corpus.where(**view) if view else corpus
        tables = {
            "documents": part.documents(["mark", "date", "party", "text"]),
            "words": cl.frequencies(part),
            "lemmas": cl.frequencies(part, "lemma"),
            "pairs": cl.frequencies(part, n=2, limit=20),
            "duplicates": cl.duplicates(part)[["id", "duplicate_of", "similarity"]],
            "originals": part.where(duplicate=False).documents(["mark"]),
            "labels": cl.labels(part)[["id", "labeller", "label"]],
            "disputes": cl.disagreements(part)[["id"]],
            "codes": cl.codes(part)[["document", "coder", "code", "start", "right"]],
        } | {query: cl.concordance(part, query)[["document", "start", "match", "right"]] for query in QUERIES}
        rows = {name: table.astype(str).to_numpy().tolist() for name, table in tables.items()}
        rows = {name: [[str(marks.get(cell, cell)) for cell in row] for row in rows[name]] for name in rows}
        return rows | {name: sorted(rows[name]) for name in ("labels", "disputes", "codes")}

    def fresh(self):
        shutil.rmtree(self.top / "fresh", ignore_errors=True)
        cl.ingest(fresh := cl.Corpus(self.top / "fresh", "ru"), self.data, 1)
        ids = self.ids(fresh)
        if dates := {ids[mark]: date for mark, date in self.dates.items() if mark in ids}:
            fresh.update(pd.DataFrame({"id": list(dates), "date": list(dates.values())}))
        for (mark, person), answer in self.labels.items():
            if mark in ids:
                self.judge(fresh, ids[mark], person, answer)
        fresh.exclude([ids[mark] for mark in self.excluded & ids.keys()])
        return fresh

    def check(self, other):
        for view in ({}, self.random.choice([{"party": "A"}, {"start": "2020-01-03"}, {"duplicate": False}])):
            found, expected = self.answers(self.corpus, view), self.answers(other, view)
            for name in expected:
                assert found[name] == expected[name], (name, view)
            texts = [row[-1] for row in found["documents"]]
            assert len(found["совет"]) == sum(text.lower().split().count("совет") for text in texts)


ACTIONS = ["add_day"] * 3 + ["edit", "delete", "exclude", "label_and_code"] * 2
ACTIONS += ["restore", "correct_date", "kill", "lose", "lose", "lose_folder", "damage"]


@pytest.mark.filterwarnings("ignore:The tokens were damaged", "ignore:.*code")
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_corpus_in_use_answers_as_a_fresh_one_and_as_its_recipe_does(tmp_path, monkeypatch, seed):
    for setting in SMALL:
        monkeypatch.setattr(*setting)
    history = History(tmp_path, seed)
    for step in range(STEPS):
        for action in history.random.choices(ACTIONS, k=history.random.randint(1, 4)):
            print(step, action)
            getattr(history, action)()
        history.check(history.fresh())
    rebuilt, recipe = cl.Corpus(tmp_path / "rebuilt"), cl.export(history.corpus, tmp_path / "study.recipe")
    with cl.practice_web() as proxy:
        assert set(cl.rebuild(rebuilt, recipe, files=history.data, proxy=proxy)["result"]) == {"same"}
    history.check(rebuilt)
