import bz2
import csv
import datetime as dt
import gzip
import io
import json
import lzma

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import FIELDS, NEWS, losses, news_lines, rows_of, written

import corpuslab as cl
from corpuslab.formats.tables import read


def as_csv(header=FIELDS, separator=",", spell=lambda date: date, above="", rows=NEWS):
    text = io.StringIO()
    spelled = [(url, spell(dt.date.fromisoformat(date)), *rest) for url, date, *rest in rows]
    csv.writer(text, delimiter=separator).writerows([header, *spelled[:2], [""] * 5, [], *spelled[2:]])
    return above + text.getvalue()


def as_workbook():
    file = io.BytesIO()
    table = pd.DataFrame(NEWS, columns=FIELDS).assign(date=lambda rows: pd.to_datetime(rows["date"]))
    table.to_excel(file, index=False, startrow=2, startcol=1)
    return file.getvalue()


RECORDS = [dict(zip(FIELDS, row, strict=True)) for row in NEWS]
SAVED = {
    "plain.jsonl": news_lines(),
    "packed.jsonl.gz": gzip.compress(news_lines().encode()),
    "packed.jsonl.bz2": bz2.compress(news_lines().encode()),
    "packed-with-no-suffix": lzma.compress(news_lines().encode()),
    "powershell.jsonl": news_lines().replace("\n", "\r\n\r\n").encode("utf-16"),
    "notepad.JSONL": news_lines().encode("utf-8-sig"),
    "windows.jsonl": news_lines().encode("cp1252"),
    "list.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"status": "ok", "articles": RECORDS}),
    "jq.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "plain.csv": as_csv(),
    "excel-it.csv": as_csv(["Link", "DATA", "Ora", " Titolo ", "Testo"], ";", "{:%d/%m/%Y}".format).encode(
        "cp1252"
    ),
    "excel-us.csv": as_csv(spell="{:%m/%d/%y}".format, above="sep=,\n"),
    "russian.csv": as_csv(["Ссылка", "Дата", "Время", "Заголовок", "Текст"], ";", "{:%d.%m.%Y}".format),
    "polish.tsv": as_csv(["URL", "Data", "Godzina", "Tytuł", "Treść"], "\t", "{:%d %b %Y}".format),
    "titled.csv": as_csv(above="News, 2019 to 2021\nSource,my archive\n,,,,\n"),
    "serial.csv": as_csv(spell=lambda date: (date - dt.date(1899, 12, 30)).days),
    "unicode-text.txt": as_csv(separator="\t").encode("utf-16"),
    "book.xlsx": as_workbook(),
    "table.parquet": pd.DataFrame(RECORDS).to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it(corpus, tmp_path, name):
    cl.ingest(corpus, written(tmp_path / name, SAVED[name]))
    assert rows_of(corpus) == NEWS
    assert losses(corpus) == {}
    assert corpus.documents()["source"].tolist() == ["www.a.example"] * 2 + ["b.example"] * 2
    assert corpus.documents()["author"].isna().all()


@pytest.mark.parametrize("encoding", ["cp1251", "koi8-r"])
def test_russian_encodings_and_headlines(tmp_path, encoding):
    titles = ["В Москве открыли новую станцию метро", "Синоптики пообещали тёплую осень"]
    text = f"dates,topics,titles\n2024/03/19,Россия,{titles[0]}\n2024/03/20,Мир,{titles[1]}\n"
    corpus = cl.Corpus(tmp_path / "corpus", "ru")
    cl.ingest(corpus, written(tmp_path / "lenta.csv", text.encode(encoding)))
    table = corpus.documents()
    assert table["title"].tolist() == table["text"].tolist() == titles
    assert table.loc[0, ["source", "category", "language"]].tolist() == ["lenta.csv", "Россия", "ru"]


def test_a_data_frame_keeps_its_other_columns(corpus):
    frame = pd.DataFrame({"Body": ["uno", "due"], "views": [3, None], "code": ["001", "002"], "id": [7, 8]})
    cl.ingest(corpus, frame, columns={"text": "body"})
    cl.ingest(corpus, frame, columns={"Body": "text"})
    assert corpus.documents(["text", "code", "original_id"]).values.tolist() == [
        ["uno", "001", 7],
        ["due", "002", 8],
    ]
    assert len(corpus.where(views=3)) == 1


def test_every_bad_line_has_its_reason_and_the_rest_is_kept(corpus, tmp_path):
    good = news_lines().encode().splitlines()
    clash = news_lines([(NEWS[0][0] + "?utm_source=x", *NEWS[1][1:])]).encode().strip()
    lines = [
        good[0][:40],
        good[0],
        b"[1, 2]",
        good[1],
        b'{"text": "\xff\xfe"}',
        b"{}",
        good[1],
        clash,
        *good[2:],
    ]
    cl.ingest(corpus, written(tmp_path / "n.jsonl", b"\n".join(lines)))
    assert rows_of(corpus) == NEWS
    assert losses(corpus) == {
        "n.jsonl:1": "broken JSON",
        "n.jsonl:3": "not a record",
        "n.jsonl:5": "broken JSON",
        "n.jsonl:6": "no text or title",
        "n.jsonl:7": "repeats an earlier record",
        "n.jsonl:8": "same URL as an earlier record",
    }


def test_a_mended_and_grown_file_adds_only_what_is_new(corpus, tmp_path):
    cl.ingest(corpus, written(tmp_path / "n.jsonl", news_lines(NEWS[:2]) + "{broken"))
    ids = corpus.documents()["id"].tolist()
    for _ in range(2):
        cl.ingest(corpus, written(tmp_path / "n.jsonl", news_lines()))
    assert rows_of(corpus) == NEWS
    assert corpus.documents()["id"].tolist()[:2] == ids
    assert losses(corpus) == {}


def test_a_truncated_archive_keeps_what_came_before(corpus, tmp_path):
    rows = [(f"https://a.example/{n}", "2020-01-01", "10:00:00", "T", str(n**9) * 9) for n in range(9000)]
    packed = gzip.compress(news_lines(rows).encode())
    cl.ingest(corpus, written(tmp_path / "n.jsonl.gz", packed[: len(packed) // 2]))
    assert 4000 < len(corpus) < 6000
    assert rows_of(corpus) == rows[: len(corpus)]
    assert losses(corpus) == {"n.jsonl.gz:rest": "truncated or damaged file"}


def test_half_an_emoji_and_nan_do_not_cost_the_record(corpus, tmp_path):
    cl.ingest(
        corpus, written(tmp_path / "n.jsonl", '{"text": "ciao \\ud83d", "title": NaN, "note": "\\ud83d"}\n')
    )
    assert corpus.documents()["text"].tolist() == ["ciao \ufffd"]


def test_ambiguous_dates_stop_the_call_until_it_says_which(corpus, tmp_path):
    file = written(tmp_path / "n.csv", "date,text\n01/02/2024,uno\n03/04/2024,due\nieri,tre\n")
    with pytest.raises(cl.CorpusError, match=r"01/02/2024 is ambiguous.*day_first"):
        cl.ingest(corpus, file)
    cl.ingest(corpus, file, day_first=False)
    cl.ingest(corpus, file, day_first=True)
    table = corpus.documents()
    assert table["date"].dt.month.tolist()[:2] == [2, 4]
    assert table["date_as_written"].dropna().tolist() == ["ieri"]
    assert len(table) == 3


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b\n1,2\n", {}, "the columns are 'a', 'b'"),
        ("text,b\n1,2\n", {"columns": {"title": "Head"}}, "no column 'Head'"),
        ("text,b\n1,2\n", {"columns": {"titel": "b"}}, "Did you mean 'title'"),
        ("text\n1\n", {"decimal": ";"}, "decimal must be"),
        ("text\n1\n", {"encoding": "klingon"}, "no encoding 'klingon'"),
    ],
)
def test_a_mistake_in_the_call_is_named(corpus, tmp_path, content, options, message):
    with pytest.raises(cl.CorpusError, match=message):
        cl.ingest(corpus, written(tmp_path / "n.csv", content), **options)
    assert len(corpus) == 0


def test_a_stray_quotation_mark_swallows_no_row(corpus, tmp_path):
    titles = ['"Fiat" compra', '"Senza fine', "Normale", 'Dice "no"']
    rows = "".join(f"2020-01-01\t{title}\n" for title in titles)
    cl.ingest(corpus, written(tmp_path / "n.tsv", f"date\ttitle\n{rows}2020-01-02\ttroppe\tcelle\n"))
    assert corpus.documents()["title"].tolist() == titles
    assert losses(corpus) == {"n.tsv:6": "too many cells"}


def test_the_thesis_file_as_it_was_written(corpus, tmp_path):
    text = 'COMUNE DI PISA\nRossi & Figli, importo < 5 "euro" &amp;'
    file = f'<doc url="http://a.example/x?a=1&b=2" name="atto "72".pdf">{text}</doc>\n'
    file += '<doc url="" name="b">\nDue\n'
    cl.ingest(corpus, written(tmp_path / "corpus.txt", file))
    table = corpus.documents()
    assert table.loc[0, ["url", "name", "text"]].tolist() == [
        "http://a.example/x?a=1&b=2",
        'atto "72".pdf',
        text,
    ]
    assert table["text"][1] == "Due"


@given(
    st.lists(st.lists(st.text('ab ,;"\n', min_size=1).map(lambda cell: f"x{cell}"), min_size=2, max_size=2)),
    st.sampled_from(",;\t"),
)
def test_rows_are_split_as_the_csv_module_wrote_them(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    text.seek(0)
    assert [cells for _, cells in read.split_rows(text, separator)] == rows


def test_lists(tmp_path):
    urls = ["https://a.example/x,y", "https://a.example/z,w"]
    assert (
        read.read_column(written(tmp_path / "u.txt", "My list\n\n" + "\n".join(urls)), ["url"], "http")
        == urls
    )
    assert read.read_column("Towns\ncomune;n\nForlì;1\nNone;2\nTotale;3\n".encode("cp1252"), ["comune"]) == [
        "Forlì",
        "None",
    ]


def test_the_real_news_is_all_there(shared_data, tmp_path):
    corpus = cl.Corpus(tmp_path / "corpus", "ru")
    cl.ingest(corpus, shared_data / "news" / "lenta.jsonl.gz")
    with gzip.open(shared_data / "news" / "lenta.jsonl.gz") as file:
        records = [json.loads(line) for line in file]
    table = corpus.documents()
    assert table["url"].tolist() == [record["metadata"]["url"] for record in records]
    assert table["date"].astype(str).tolist() == [record["metadata"]["date"] for record in records]
    assert table["text"].str.split().str.len().sum() == 112_956


@pytest.mark.parametrize("workers", [1, 2])
def test_shards_that_workers_write_are_like_any_others(tmp_path, workers):
    texts = ["", "perchÃ© no", *(f"Il consiglio approva la delibera {n}. " * 50 for n in range(12_000))]
    frame = pd.DataFrame({"url": [f"https://a.example/{n % 12_001}" for n in range(12_002)], "text": texts})
    frame.to_json(file := tmp_path / "many.jsonl", orient="records", lines=True)
    corpus = cl.Corpus(tmp_path / "corpus", "it")
    indexes = corpus.folder.column("SELECT name FROM sqlite_master ORDER BY 1")
    assert cl.ingest(corpus, file, workers)["suspect_documents"][0] == 1
    assert corpus.documents(["text"])["text"].tolist() == texts[1:]
    assert corpus.folder.column("SELECT name FROM sqlite_master ORDER BY 1") == indexes
    assert not (corpus.path / "drafts").exists()


@pytest.mark.parametrize(
    ("title", "date"),
    [
        ("Titel", "Datum"),
        ("Título", "Fecha"),
        ("Titre", "Date de parution"),
        ("Título", "Data de publicação"),
    ],
)
def test_dates_and_titles_under_western_headings(tmp_path, title, date):
    corpus = cl.Corpus(tmp_path, "pt")
    cl.ingest(corpus, pd.DataFrame({title: ["Um"], date: "2020-03-04", "Fonte": "B", "text": "Um texto."}))
    [row] = corpus.documents().itertuples()
    assert (row.title, row.date.year, row.source) == ("Um", 2020, "B")
    with pytest.raises(cl.CorpusError, match="stored as 'source'"):
        cl.match_counts(corpus, "um", by="Fonte")
