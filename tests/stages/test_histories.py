"""Random histories of a user's folder, against a fresh ingest and a model of which document is which."""

import os
import random
import shutil
import subprocess
import sys
from dataclasses import dataclass, field

import pandas as pd
import pytest

import corpuslab as cl

SEEDS = int(os.environ.get("CORPUSLAB_HISTORIES", 6))  # set it higher after a change to ingest
STEPS = 14
KINDS = ("plain", "dated", "url", "id", "answers")
KILLED_AT = """
import os, sys
import corpuslab as cl
corpus, countdown = cl.Corpus(sys.argv[1]), int(sys.argv[3])
def count(statement):
    global countdown
    countdown -= statement.lstrip().startswith(("INSERT", "REPLACE", "DELETE", "COMMIT"))
    if not countdown:
        os._exit(9)
corpus.folder.database.set_trace_callback(count)
cl.ingest(corpus, sys.argv[2], 1, sync=True, day_first=True)
"""


@dataclass
class File:
    kind: str
    rows: list[dict] = field(default_factory=list)  # each has a `mark`, by which the model knows it


class History:
    def __init__(self, folder, seed):
        self.random, self.top, self.count = random.Random(seed), folder, 0
        self.data, self.files, self.removed = folder / "data0", {}, []
        self.options = {"day_first": True}
        self.backup, self.ids, self.labelled, self.excluded = None, {}, set(), set()
        for _ in range(3):
            self.add_file()

    @property
    def corpus(self):
        return cl.Corpus(self.top / "corpus", "it")

    def number(self):
        self.count += 1
        return self.count

    def sentence(self):
        words = (
            "".join(self.random.choices("abcdefghilmnoprstuvz", k=6))
            for _ in range(self.random.choice([6, 25]))
        )
        return " ".join(words)

    def row(self, kind):
        mark = self.number()
        more = {
            "dated": {"date": f"{self.random.randint(1, 11):02}/12/2020", "title": self.sentence()[:30]},
            "url": {"url": f"http://a.test/{mark // 2}#post-{mark}"},
            "id": {"id": f"r{mark}"},
            "answers": {"text": self.random.choice(["Sì", "No"])},
        }
        row = {"text": self.sentence(), "mark": mark, "score": self.random.randint(1, 3)} | more.get(kind, {})
        return row | {"text": f"{row['text']} segno{mark}"} if kind == "text" else row

    def pick(self, tables=False):
        names = sorted(name for name, file in self.files.items() if not tables or file.kind != "text")
        return self.random.choice(names) if names else self.add_file(self.random.choice(KINDS))

    def name_for(self, kind):
        start = self.random.choice(["a", "z", "sub/a"])
        return f"{start}{self.number()}.{'txt' if kind == 'text' else 'csv'}"

    # What users do

    def add_file(self, kind=None):
        kind = kind or self.random.choice([*KINDS, "text", "text"])
        self.files[name := self.name_for(kind)] = File(
            kind, [self.row(kind) for _ in range(1 if kind == "text" else 4)]
        )
        return name

    def mend_typo(self):
        file = self.files[self.pick()]
        if file.kind != "answers":
            row = self.random.choice(file.rows)
            row["text"] = self.random.choice("xyjkw") + row["text"][1:]

    def correct_cell(self):
        self.random.choice(self.files[self.pick(tables=True)].rows)["score"] = self.random.choice(
            [3.5, 7, "molto"]
        )

    def add_column(self):
        name = f"extra{self.number()}"
        for row in self.files[self.pick(tables=True)].rows:
            row[name] = self.random.choice("pq")

    def append(self):
        file = self.files[self.pick(tables=True)]
        file.rows.insert(self.random.randint(0, len(file.rows)), self.row(file.kind))

    def reorder(self):
        self.random.shuffle(self.files[self.pick(tables=True)].rows)

    def delete_row(self):
        if len(rows := self.files[self.pick(tables=True)].rows) > 2:
            rows.pop(self.random.randrange(len(rows)))

    def delete_file(self):
        if len(self.files) > 1:
            self.removed.append((name := self.pick(), self.files.pop(name)))

    def bring_back(self):
        self.files.update(self.removed[-1:])
        del self.removed[-1:]

    def rename(self):
        file = self.files.pop(self.pick())
        self.files[self.name_for(file.kind)] = file

    def move(self):
        shutil.rmtree(self.data, ignore_errors=True)
        self.data = self.top / f"data{self.number()}"

    def copy(self):
        file = self.files[self.pick()]
        self.files[self.name_for(file.kind)] = File(file.kind, [dict(row) for row in file.rows])

    def other_options(self):
        self.options = {"day_first": not self.options["day_first"]}

    def refused_call(self):
        (bad := self.top / "bad.csv").write_text("date,text\n01/02/2020,uno\n")
        self.write()
        before = list((corpus := self.corpus).folder.database.iterdump())
        with pytest.raises(cl.CorpusError, match="ambiguous"):
            cl.ingest(self.corpus, [self.data, bad], 1, sync=True)
        assert list(corpus.folder.database.iterdump()) == before

    def ingest_without_sync(self):
        self.write()
        cl.ingest(self.corpus, self.data / self.pick(), 1, **self.options)

    def kill(self):
        self.append()
        self.write()
        arguments = [self.top / "corpus", self.data, str(self.random.randint(1, 25))]
        assert subprocess.run([sys.executable, "-c", KILLED_AT, *arguments], check=False).returncode in (0, 9)

    def back_up(self):
        if self.backup:
            shutil.copytree(self.top / "backup", self.top / "corpus", dirs_exist_ok=True)
            self.ids, self.labelled, self.excluded = (
                {},
                set(),
                set(),
            )  # the folder knows nothing of later edits
            self.corpus.restore()
        elif (self.top / "corpus").exists():
            self.backup = shutil.copytree(self.top / "corpus", self.top / "backup")

    # The checks

    def write(self):
        shutil.rmtree(self.data, ignore_errors=True)
        for name, file in self.files.items():
            (path := self.data / name).parent.mkdir(parents=True, exist_ok=True)
            content = (
                file.rows[0]["text"]
                if file.kind == "text"
                else pd.DataFrame(file.rows, dtype=object).to_csv(index=False)
            )
            path.write_text(content, encoding="utf-8")

    def check(self):
        self.write()
        corpus, fresh = self.corpus, cl.Corpus(self.top / f"fresh{self.number()}", "it")
        cl.ingest(corpus, self.data, 1, sync=True, **self.options)
        cl.ingest(fresh, self.data, 1, **self.options)

        excluded = corpus.ledger().query("stage == 'exclude'")["document"].tolist()
        corpus.restore(excluded)
        documents = corpus.documents()
        pd.testing.assert_frame_equal(
            documents.drop(columns="id"), fresh.documents().drop(columns="id"), check_like=True
        )
        assert cl.frequencies(corpus).equals(cl.frequencies(fresh))
        reasons = corpus.ledger().query("status != 'done' and reason != 'no longer among the inputs'")
        assert reasons["input"].sort_values().tolist() == sorted(
            fresh.ledger().query("status != 'done'")["input"]
        )
        assert len(documents) + len(reasons) == sum(len(file.rows) for file in self.files.values())

        marks = documents["text"].str.extract(r"segno(\d+)")[0].astype(float).fillna(documents.get("mark", 0))
        now = documents.groupby(marks.astype(int))["id"].agg(set).to_dict()
        everywhere = [
            row["mark"] for file in [*self.files.values(), *dict(self.removed).values()] for row in file.rows
        ]
        for mark in {mark for mark in everywhere if everywhere.count(mark) > 1}:  # a copy may take over
            self.ids[mark] = None
        for mark, ids in now.items():
            assert self.ids.setdefault(mark, ids) in (ids, None), mark
        present = set(documents["id"])
        assert set(cl.labels(corpus)["id"]) >= self.labelled & present
        assert set(excluded) >= self.excluded & present
        labelled, left_out = self.random.choices(sorted(present), k=2)
        cl.set_labels(corpus, {labelled: "correct"}, "A")
        corpus.exclude([*excluded, left_out], "personal data")
        self.labelled.add(labelled)
        self.excluded.add(left_out)


ACTIONS = [
    "add_file",
    "mend_typo",
    "mend_typo",
    "correct_cell",
    "add_column",
    "append",
    "reorder",
    "delete_row",
    "delete_file",
    "bring_back",
    "rename",
    "move",
    "copy",
    "other_options",
    "refused_call",
    "ingest_without_sync",
    "back_up",
    "back_up",
]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_with_sync_the_corpus_equals_a_fresh_ingest_and_documents_keep_their_ids(tmp_path, seed):
    history = History(tmp_path, seed)
    history.check()
    killed = history.random.randrange(STEPS)
    for step in range(STEPS):
        for action in (
            ["kill"] if step == killed else history.random.choices(ACTIONS, k=history.random.randint(1, 2))
        ):
            print(step, action)
            getattr(history, action)()
        history.check()
