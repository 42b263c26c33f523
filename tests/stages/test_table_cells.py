"""What a table's cells show: its text, its header, its quoting, its encodings and its numbers."""

import csv
import io
import json
import warnings

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import losses, written

import corpuslab as cl
from corpuslab.errors import Refused
from corpuslab.formats.files import File
from corpuslab.formats.tables import batches, cells
from corpuslab.formats.tables.records import Layout
from corpuslab.formats.tables.text_column import find_text

LONG = [
    "The library will stay open until nine on weekdays, because many students asked for a place to read.",
    "Nobody could say why the bridge was closed, and the drivers waited for most of the day in the rain.",
    "We planted forty apple trees behind the school, and the children promised to water them all summer.",
]
TITLES = ["Library opens late", "Bridge closed again", "An orchard for the school"]
PEOPLE = ["Anna Rossi", "Jan de Wit", "Mary Ann Lee"]
ANSWERS = ["not really", "Yes, often", "only at home"]
CITED = [f"Lee, M., Wit, J., On reading {n}, (2010) Library Review, 12, pp. 1-10; " * 9 for n in "abc"]


def records(**columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def read_as(content, name="t.csv", language="en", **columns):
    data = content.encode() if isinstance(content, str) else content
    file, layout = File(name, name, name, lambda: io.BytesIO(data)), Layout(name, language, columns, None)
    found = list((batches.read_json if ".json" in name else batches.read_rows)(file, layout))
    assert not any(batch.refused for batch in found)
    return [one[batch.text_heading] for batch in found for one in batch.parsed().records]


@pytest.mark.parametrize(
    ("columns", "text"),
    [
        ({"title": TITLES, "speaker": PEOPLE, "Wortlaut": LONG}, "Wortlaut"),
        ({"title": TITLES, "selftext": ["", "", "me too"], "subreddit": ["books"] * 3}, "selftext"),
        ({"Title": TITLES, "Abstract": LONG, "References": CITED, "Funding Text 1": LONG}, "Abstract"),
        ({"Title": TITLES, "AB": LONG, "Z9": CITED}, "AB"),
        ({"user_description": LONG, "tweet": ANSWERS}, "tweet"),
        ({"text": [one[:30] for one in LONG], "full_text": LONG}, "full_text"),
        ({"who": PEOPLE, "code": ["P01", "P02", "P03"], "Q7": ANSWERS}, "Q7"),
        (
            {
                "question": [LONG[0]] * 30,
                "said": [f"maybe {one} more" for one in "abcdefghijklmnopqrstuvwxyzáéíó"],
            },
            "said",
        ),
        ({"sex": ["male", "female", "male"], "answer": ["Yes", "No", "Maybe"]}, "answer"),
        ({"article": ["1", "2", "3"], "wording": LONG}, "wording"),
        ({"text": ANSWERS, "notes": LONG}, "text"),
        (
            {
                "title": ["图书馆", "大桥"],
                "正文": ["图书馆平日开放到晚上九点。", "没有人知道大桥为什么关闭了。"],
            },
            "正文",
        ),
        ({"title": TITLES, "paragraphs": [[one, one] for one in LONG]}, "paragraphs"),
        ({"title": TITLES, "reporter": PEOPLE, "desk": ["local news"] * 3}, None),
        ({"title": TITLES, "image": [f"https://a.example/{'x' * 99}{n}" for n in "abc"]}, None),
        ({"title": [f"Bridge {n} is closed" for n in range(50)], "note": [LONG[0]] + [""] * 49}, None),
    ],
)
def test_the_text_is_found_by_its_cells(columns, text):
    assert find_text(records(**columns), {}) == text


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"title": TITLES, "pros": LONG, "cons": LONG[::-1]}, "'pros' and 'cons' could each be"),
        ({"source": LONG, "target": LONG}, "could each be"),
        ({"town": ["Pisa", "San Miniato"], "people": [90000, 28000]}, "the columns are"),
        ({"file name": ["a.txt", "b.txt", "c.txt"], "remark": ANSWERS}, "the columns are"),
    ],
)
def test_it_asks_where_two_columns_could_be_the_text_or_none(columns, message):
    with pytest.raises(Refused, match=message):
        find_text(records(**columns), {})


@pytest.mark.parametrize("kind", ["csv", "xlsx", "json", "jsonl", "parquet", "frame"])
def test_the_result_and_the_ledger_name_the_column(corpus, tmp_path, kind):
    frame, path = pd.DataFrame({"title": TITLES, "speech": LONG}), tmp_path / f"t.{kind}"
    if kind == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    elif kind != "frame":
        getattr(frame, "to_excel" if kind == "xlsx" else f"to_{kind}")(path)
    for _ in range(2):
        assert cl.ingest(corpus, frame if kind == "frame" else path)["text_column"][0] == "speech"
    assert corpus.documents(["title", "text"]).values.tolist() == frame.values.tolist()
    assert "the text is the column 'speech'" in corpus.ledger()["detail"][0]


def test_the_choice_holds_for_every_batch(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_RECORDS", 3)
    later = {"title": ["A", "B", "C"], "said": ["no", "", "so"], "aside": LONG, "views": ["2.500", "7", "8"]}
    first = {"title": TITLES, "said": LONG, "aside": [""] * 3, "views": ["1.000.000", "1", "2"]}
    pd.concat(map(pd.DataFrame, [first, later])).to_csv(tmp_path / "t.csv", index=False)
    cl.ingest(corpus, tmp_path / "t.csv")
    assert corpus.documents()["text"].tolist() == [*LONG, "no", "", "so"]
    assert corpus.documents()["views"].tolist() == [1_000_000, 1, 2, 2500, 7, 8]


def test_a_sheet_of_notes_gives_no_documents(corpus, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame(["Collected by hand in the spring."]).to_excel(
            book, sheet_name="About", index=False, header=False
        )
        for name, texts in {"2020": LONG, "2021": ANSWERS}.items():
            pd.DataFrame({"who": PEOPLE, "said": texts}).to_excel(book, sheet_name=name, index=False)
    cl.ingest(corpus, tmp_path / "t.xlsx")
    assert corpus.documents()["text"].tolist() == LONG + ANSWERS
    assert losses(corpus) == {"t.xlsx:About:1": "no text or title column"}


def lines(pattern, above=""):
    return above + "".join(pattern.format(n=n, text=text) + "\n" for n, text in enumerate(LONG, 1))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", lines('{n},"{text}"')),
        ("t.csv", lines("Topic;{text}")),
        ("t.csv", lines("news{n};'{text}'")),
        ("t.csv", lines("{text}")),
        ("t.tsv", lines("{text}\t2020-01-0{n}")),
        ("t.csv", lines('{n},x,"{text}"', ",0,1\n")),
        ("t.csv", lines('"{n}",{n},"{text}"', '"","age","said"\n')),
        ("t.tsv", lines('"{n}"\t{n}\t"{text}"', '"age"\t"said"\n')),
        ("t.csv", lines("P{n};{text}", "Who;What do you remember best of the last year, and why that?\n")),
        ("t.csv", lines('P{n},{n},{n}5,"{text}"', "People,Figures,,Words\nwho,age,pay,said\n")),
        ("t.json", json.dumps({"title": "Debate", "items": records(who=PEOPLE, said=LONG)})),
        ("t.json", json.dumps({"data": {"children": [{"data": one} for one in records(selftext=LONG)]}})),
    ],
)
def test_a_header_is_told_from_a_first_row(name, content):
    assert read_as(content, name) == LONG


def test_a_line_in_a_cell_is_no_header():
    assert read_as(lines('{n};"{text}\nTitle\nby us"')) == [f"{text}\nTitle\nby us" for text in LONG]


@pytest.mark.parametrize("pattern", ["{text}", "{n}\t{text}"])
def test_a_known_word_among_the_texts_is_no_header(pattern):
    texts = ["From our own reporter comes this", *LONG, *LONG, "Well, time, at last.", "Story", *LONG]
    assert read_as("".join(pattern.format(n=n, text=text) + "\n" for n, text in enumerate(texts))) == texts


def test_single_quotation_marks_quote_cells_only_where_a_program_wrote_them():
    assert read_as("kind;text\na;'It''s late; go.'\nb;Go\n") == ["It's late; go.", "Go"]
    assert read_as("kind;text\na;'Late.'\nb;Go\nc;'Tis so\n") == ["'Late.'", "Go", "'Tis so"]


@pytest.mark.parametrize("number", [1, "1"])
def test_columns_are_numbered_from_zero(corpus, tmp_path, number):
    file = written(tmp_path / "t.csv", lines("news;{text};{text} Again."))
    with pytest.raises(cl.CorpusError, match="'column_2' and 'column_1' could each be"):
        cl.ingest(corpus, file)
    with pytest.raises(cl.CorpusError, match=r"no column '3'.*numbered from 0"):
        cl.ingest(corpus, file, columns={"text": 3})
    cl.ingest(corpus, file, columns={"text": number, "category": 0})
    assert corpus.documents(["category", "text"]).values.tolist() == [["news", text] for text in LONG]


def test_numbered_sentences_are_a_table_and_a_transcript_is_not(corpus, tmp_path):
    cl.ingest(corpus, written(tmp_path / "sentences.txt", lines("{n}\t{text}")))
    cl.ingest(corpus, written(tmp_path / "talk.txt", lines("Anna:\t{text}")))
    assert corpus.documents()["text"].tolist() == [*LONG, lines("Anna:\t{text}")]


@pytest.mark.parametrize("separator", "\t,;")
def test_two_stray_marks_swallow_no_rows(separator):
    texts = ['"It is late.', "So it is.", 'Go home."', "She went."]
    rows = [f"{n}{separator}{text}\n" for n, text in enumerate(texts)]
    content = f'n{separator}text\n{"".join(rows)}9{separator}"One ""cell""\nof two lines"\n'
    assert read_as(content) == [*texts, 'One "cell"\nof two lines']


@given(st.lists(st.text('ab "', min_size=1).map(lambda cell: cell.strip() + " x"), min_size=1))
def test_a_tsv_with_no_quoting_keeps_every_row(texts):
    texts = [text.strip() for text in texts]
    assert read_as("n\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))) == texts


@given(st.lists(st.text('ab "\n', min_size=1).map(lambda cell: f"x{cell}x"), min_size=1), st.booleans())
def test_a_tsv_with_proper_quoting_keeps_every_cell(texts, is_first):
    content = io.StringIO()
    rows = [["n", "text"], *enumerate(texts)]
    csv.writer(content, delimiter="\t").writerows(row[::-1] if is_first else row for row in rows)
    assert read_as(content.getvalue()) == texts


@pytest.mark.parametrize(
    ("language", "old", "text"),
    [
        ("ru", "cp1251", "Сегодня идёт дождь"),
        ("it", "cp1252", "La città è là"),
        ("pl", "cp1250", "Zażółć gęślą"),
    ],
)
@pytest.mark.parametrize("old_rows", [range(5), range(50, 55), range(50), range(5, 55), range(55)])
def test_rows_in_another_encoding_garble_nothing(language, old, text, old_rows):
    texts = [f"{text} {n}" for n in range(55)]
    rows = (f"{one}\r\n".encode(old if n in old_rows else "utf-8") for n, one in enumerate(texts))
    assert read_as(b"text\r\n" + b"".join(rows), language=language) == texts


def test_a_letter_cut_in_half_costs_only_itself():
    assert read_as("text\nПривет\nПока".encode()[:-1], language="ru") == ["Привет", "Пок\ufffd"]


@pytest.mark.parametrize(
    ("written_as", "values"),
    [
        (["1,5", "12,25", "-3"], [1.5, 12.25, -3]),
        (["1.234,50", "7,00", "n/a"], [1234.5, 7, None]),
        (["1,234.50", "7.00"], [1234.5, 7]),
        (["12.50", "7.25"], [12.5, 7.25]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1 234", "12\u00a0345", "1'000", "−5"], [1234, 12345, 1000, -5]),
        (["1,23,456", "1e-05"], [123456, 0.00001]),
        *((codes, codes) for codes in (["001", "2"], ["1.2.3", "1.2"], ["1.9", "1.10"], ["1,2", "1,2,3"])),
        (["5E-01", "１２", "#DIV/0!"], [0.5, 12, None]),
        (["333 123 456"], ["333 123 456"]),
        ([1.234, 5.0], [1.234, 5]),
    ],
)
def test_numbers_as_people_write_them(written_as, values):
    assert cells.typed(written_as, None).to_list() == values


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_grouping_gives_the_clean_number(cents, marks):
    spelled = [f"{one / 100:,.2f}".translate(str.maketrans(",.", marks)) for one in cents]
    assert cells.typed(spelled, None).to_list() == [one / 100 for one in cents]


@pytest.mark.parametrize(
    ("content", "options", "value", "is_told"),
    [
        ("url\tn\tprice\nU\t1.234\t2,5\n", {}, 1234, False),
        ("url,n\nU,1.234\n", {}, 1.234, False),
        ("url;n\nU;1,234\n", {}, 1.234, False),
        ("url\tn\nU\t1.234\n", {"decimal": ","}, 1234, False),
        ("url\tn\nU\t1.234\n", {}, 1.234, True),
    ],
)
def test_an_ambiguous_number_is_settled_or_told(corpus, tmp_path, content, options, value, is_told):
    content = content.replace("U", "https://a.example/1")
    file = written(tmp_path / "t.csv", content.replace("url", "title"))
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        cl.ingest(corpus, file, **options)
        cl.ingest(corpus, pd.DataFrame({"url": ["https://a.example/1"], "text": ["Other"]}))
        corpus.update(written(tmp_path / "sheet.csv", content), **options)
    assert corpus.documents()["n"].tolist() == [value] * 2
    assert sum("1.234 in the column 'n' is ambiguous" in str(one.message) for one in told) == 2 * is_told


def test_the_real_news_with_no_header(shared_data, tmp_path):
    corpus, file = cl.Corpus(tmp_path / "corpus", "de"), shared_data / "texts" / "german-news.csv"
    cl.ingest(corpus, file)
    with file.open(encoding="utf-8", newline="") as stream:
        expected = list(csv.reader(stream, delimiter=";", quotechar="'"))
    assert losses(corpus) == {}
    assert corpus.documents(["column_0", "text"]).values.tolist() == expected
