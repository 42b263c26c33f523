"""Coding lines: storing, following edits, sheets, counts and agreement."""

import random
import shutil
import subprocess

import openpyxl
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import cohen_kappa_score
from small_corpus import add, corpus_of

import corpuslab as cl
from corpuslab.store.edits import Edit

TEXTS = [
    "La casa è sul mare. Il partito è la nostra casa comune. Torno a casa stasera.",
    "Una casa di carta cade presto. Vendo la casa dei nonni.",
    "=SUM(1) casa -2 + 3 città. Il дом è una casa.",
]
CODES = ["literal", "metaphor", "literal", "metaphor", "literal", "other", "literal"]


def read(corpus, texts, **options):
    """Gives the corpus these texts as files, so that each stays the same document when it is edited."""
    folder = corpus.path.parent / "files"
    folder.mkdir(exist_ok=True)
    for number, text in enumerate(texts):
        (folder / f"{number}.txt").write_text(text, encoding="utf-8")
    cl.ingest(corpus, folder, workers=1, **options)
    return corpus


@pytest.fixture
def lines(corpus):
    return cl.concordance(read(corpus, TEXTS), "casa").assign(code=CODES)


def given(table):
    return {(row.document, row.start, row.end): row.code for row in table.itertuples()}


def test_a_table_that_names_no_coder_replaces_no_code(corpus, lines):
    assert cl.set_codes(corpus, lines) == cl.set_codes(corpus, lines) == 7
    second = lines.assign(code=CODES[0])
    with pytest.raises(cl.CorpusError, match="names no coder"):
        cl.set_codes(corpus, second)
    assert given(cl.codes(corpus)) == given(lines)
    cl.set_codes(corpus, second, cl.codes(corpus)["coder"][0])
    assert given(cl.codes(corpus)) == given(second)


def test_codes_are_stored_replaced_and_taken_back(corpus, lines):
    assert cl.set_codes(corpus, lines, "Anna") == 7
    coded = cl.codes(cl.Corpus(corpus.path))
    assert given(coded) == given(lines) and set(coded["scheme"]) == {"casa"}
    assert cl.set_codes(corpus, lines.assign(code=["METAPHOR ", *[None] * 6]), "anna") == 1
    assert given(cl.codes(corpus, coder="Anna")) == given(lines.assign(code=["metaphor", *CODES[1:]]))
    assert cl.remove_codes(corpus, lines[:3], "Anna") == 3
    assert cl.remove_codes(corpus, cl.codes(corpus)[:1]) == 1
    assert len(cl.codes(corpus)) == 3


def test_schemes_and_queries_do_not_collide(corpus, lines):
    cl.set_codes(corpus, lines, "A")
    tone = lines.assign(code=["good", "bad"] * 3 + ["good"])
    for call in (lambda: cl.set_codes(corpus, tone, "A"), lambda: cl.code(corpus, lines, ["good", "bad"])):
        with pytest.raises(cl.CorpusError, match="name a new scheme"):
            call()
    cl.set_codes(corpus, tone, "A", scheme="tone")
    cl.set_codes(corpus, cl.concordance(corpus, "cas*").assign(code=1.0), "A")
    assert given(cl.codes(corpus, "casa")) == given(lines)
    assert given(cl.codes(corpus, "tone")) == given(tone)
    assert set(cl.codes(corpus, "cas*")["code"]) == {"1"}
    assert set(cl.code_counts(corpus)["lines"]) == {7}
    with pytest.raises(cl.CorpusError, match="one scheme"):
        cl.plot.code_counts(cl.code_counts(corpus))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(columns="start"), "no column 'start'"),
        (lambda t: t.drop(columns="code"), "no column 'code'"),
        (lambda t: t.assign(document="d0"), "does not have"),
        (lambda t: t.assign(start=None), "no start and end"),
        (lambda t: t.assign(start=t["start"] + 1, end=t["end"] + 1), "is not at characters"),
        (lambda t: t.assign(left=t["left"][::-1].array, right=t["right"][::-1].array), "sorted without"),
        (lambda t: pd.concat([t, t.assign(code="other")]), "two different codes"),
        (lambda t: t.assign(code=[*CODES[:6], "litteral"]), "Did you mean 'literal'"),
    ],
)
def test_a_faulty_table_changes_nothing(corpus, lines, spoil, message):
    with pytest.raises(cl.CorpusError, match=message):
        cl.set_codes(corpus, spoil(lines), "A", codes=sorted(set(CODES)))
    assert cl.codes(corpus).empty and cl.code_counts(corpus, group="source").empty


def test_codes_follow_edits_and_a_lost_one_is_reported(corpus, lines):
    cl.set_codes(corpus, lines, "A")
    add(corpus, ["Un'altra casa."])
    edited = "Nuova casa in vendita.\nLa  casa è sul mare. Torno a casa stasera tardi."
    read(corpus, [edited, *TEXTS[1:]])
    with pytest.warns(UserWarning, match="1 code"):
        coded = cl.codes(corpus)
    own = coded[coded["document"] == lines["document"][0]]
    assert own["start"].tolist() == [edited.index("casa è"), edited.index("casa stasera")]
    lost = cl.codes(corpus, lost=True)
    assert lost["code"].tolist() == ["metaphor"] and lost["right"][0].startswith("comune")
    with pytest.warns(UserWarning, match="no longer in the text"):
        cl.set_codes(corpus, lines, "B")  # a sheet that was drawn before the edit
        assert cl.agreement(cl.codes(corpus))[["n", "kappa"]].to_numpy().tolist() == [[6, 1]]
    assert cl.remove_codes(corpus, lost) == 1
    read(corpus, TEXTS)
    assert given(cl.codes(corpus, coder="B")) == given(lines) and len(cl.codes(corpus, coder="A")) == 6


def test_codes_survive_a_new_tokeniser(corpus):
    lines = cl.concordance(read(corpus, ["Un po' dell'acqua, e l'altra acqua."]), "acqua")
    cl.set_codes(corpus, lines.assign(code=["x", "y"]), "A")
    corpus.folder.set_language("en", stated=True)  # its tokens are cut anew, by other rules
    assert given(cl.codes(corpus)) == given(lines.assign(code=["x", "y"]))
    assert cl.concordance(corpus, 'coded("acqua")')["match"].tolist() == ["dell'acqua", "acqua"]


def test_an_excluded_document_has_no_codes_and_a_removed_one_has_lost_them(corpus, lines, tmp_path):
    cl.set_codes(corpus, lines, "A")
    corpus.exclude(lines[:1])
    assert given(cl.codes(corpus)) == given(lines[3:]) and cl.codes(corpus, lost=True).empty
    assert set(cl.code_counts(corpus)["lines"]) == {4}
    assert len(pd.read_csv(cl.export_codes(corpus, lines, tmp_path / "a.csv", coder="A"))) == 4
    assert len(cl.code(corpus, lines, coder="A").items) == 4
    corpus.restore()
    (tmp_path / "files" / "2.txt").unlink()
    read(corpus, TEXTS[:2], sync=True)
    assert given(cl.codes(corpus, lost=True)) == given(lines[5:])


@pytest.mark.parametrize(
    ("old", "new"),
    [  # The coded match is in capitals; in the new text, where it must be found, if anywhere.
        ("Prima. La CASA rossa. La casa blu.", "Prima. La casa blu."),
        ("Prima. La casa rossa. La CASA blu.", "Prima. La CASA blu."),
        ("Uno. La CASA. Due. La casa. Tre.", "Uno. Due. La casa. Tre."),
        ("Uno. La casa. Due. La CASA. Tre.", "Uno. Due. La CASA. Tre."),
        ("Uno. La CASA. Due. La casa. Tre.", "Uno. Due. La casa. Tre. La casa."),
        ("Uno. La CASA. La casa. Due.", "Uno. La casa. Due."),
        ("La casa. La CASA. La casa.", "Titolo\nLa casa. La CASA. La casa. Fine."),
        ("Uno. La CASA è qui. Due.", "Uno. Vendo casa a Roma. Due."),
        ("Uno. La CASA è qui. Due.", "Uno. La casale è qui. Due."),
        ("Vendo la CASA dei nonni. Poi parto.", "Poi parto. Vendo la CASA dei nonni."),
        ("Oggi vendo la CASA dei noni a Roma.", "Oggi vendo la CASA dei nonni a Roma."),
        ("Oggi vendo la CASA dei nonni a Roma.", "Oggi vendo la\nCASA dei nonni a Roma."),
        (
            "Ho visto una CASA bella e poi una casa bella e poi basta",
            "Ho visto\nuna CASA bella\ne poi una casa bella e poi basta",
        ),
        (
            "Atto. Vista la CASA a b c d e f g h i l m 12; Vista la casa a b c d e f g h i l m 15;",
            "Atto. Vista la casa a b c d e f g h i l m 15;",
        ),
        ("Una casa, la CASA di Anna, è qui", "Ecco: una casa, la CASA di Anna, è qui"),
    ],
)
def test_where_a_match_is_after_an_edit(old, new):
    start, found = old.index("CASA"), new.find("CASA")
    span = Edit(old.lower(), new.lower()).follow((start, start + 4))
    assert span == ((found, found + 4) if found >= 0 else None)


def test_no_random_edit_moves_a_code_or_loses_an_untouched_line():
    words = [f"w{number}" for number in range(30)]
    for seed in range(200):
        chance = random.Random(seed)

        def sentence(chance=chance):
            return " ".join([*chance.choices(words, k=4), "casa", *chance.choices(words, k=4)]) + ". "

        def places(parts):
            return {one: "".join(parts).index(one) + one.index("casa") for one in parts}

        old = [sentence() for _ in range(8)]
        new = chance.sample(old, 5) + [sentence() for _ in range(3)]
        chance.shuffle(new)
        edit, now = Edit("".join(old), "".join(new)), places(new)
        for one, start in places(old).items():
            assert edit.follow((start, start + 4)) == ((now[one], now[one] + 4) if one in now else None)


def test_a_workbook_goes_out_and_comes_back_sorted_and_shortened(corpus, lines, tmp_path):
    path = cl.export_codes(corpus, lines, tmp_path / "new" / "a.xlsx", ["literal", "007", "1/2"])
    book = openpyxl.load_workbook(path)
    sheet = book.active
    assert {cell.data_type for row in sheet["A2:C8"] for cell in row if cell.value} == {"s"}
    assert sheet["A7"].value == "=SUM(1)" and sheet["D2"].number_format == "@"
    rows = [list(row) for row in sheet.iter_rows(min_row=2, values_only=True)]
    for row, code in zip(rows, ["007", "1/2", "Literal", None, "007", "1/2", "007"], strict=True):
        row[3] = code
    rows[-1][4] = "Bo"  # who writes a name writes it once
    sheet.delete_rows(2, 7)
    for row in rows[:0:-1]:
        sheet.append(row)
    book.save(path)
    with pytest.raises(cl.CorpusError, match="codes that the corpus lacks"):
        cl.export_codes(corpus, lines, path)
    assert cl.set_codes(corpus, path) == 5
    expected = lines.iloc[[1, 2, 4, 5, 6]].assign(code=["1/2", "literal", "007", "1/2", "007"])
    assert given(cl.codes(corpus, "casa", coder="Bo")) == given(expected)
    for coder, shown in (("Bo", 5), ("Anna", 0)):
        assert (
            pd.read_excel(cl.export_codes(corpus, lines, path, coder=coder), engine="openpyxl")[
                "code"
            ].count()
            == shown
        )


@pytest.mark.parametrize(("separator", "encoding"), [(";", "cp1252"), (",", "utf-8-sig"), ("\t", "utf-16")])
def test_a_plain_concordance_comes_back_as_excel_saves_text(corpus, lines, tmp_path, separator, encoding):
    cl.write_csv(lines, path := tmp_path / "lines.csv")
    sheet = pd.read_csv(path, dtype=str).rename(columns={"code": "Code"}).sort_values("right")
    sheet.loc[5, "right"] = "#NAME?"
    text = sheet.to_csv(sep=separator, index=False, lineterminator="\r\n") + separator * 9 + "\r\n"
    path.write_bytes(text.encode(encoding, "replace"))
    assert cl.set_codes(corpus, path, "A") == 7
    assert given(cl.codes(corpus, "casa")) == given(lines)


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_sheet_that_a_real_spreadsheet_saved(corpus, tmp_path):
    read(corpus, ["- Agente 007 =in missione. Il 12/03 piove, +1,50 e 1e5 volte"])
    lines = cl.concordance(corpus, r'[word=".*\d.*"]').assign(code="x")
    cl.write_csv(lines, tmp_path / "a.csv")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--infilter=CSV:44,34,76,1,,0,false,true", "--convert-to"]
    subprocess.run([*command, "xlsx", "a.csv"], cwd=tmp_path, check=True, capture_output=True)
    if not (tmp_path / "a.xlsx").exists():
        pytest.skip("this LibreOffice has no Calc")
    assert 7 in pd.read_excel(tmp_path / "a.xlsx", engine="openpyxl")["match"].tolist()
    cl.set_codes(corpus, tmp_path / "a.xlsx", "A")
    assert cl.codes(corpus)["match"].tolist() == lines["match"].tolist()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    chance = random.Random(1)
    words = ["casa", "la", "dell'alta", "città", "d’oro", "bella", "casa.", "«casa»", "so\xadle"]
    texts = [" ".join(chance.choices(words, k=30)) for _ in range(40)]
    columns = {
        "party": [chance.choice(['a "b"', "c", None]) for _ in texts],
        "date": [f"{chance.randrange(2000, 2004)}-03-01" for _ in texts],
        "tags": [chance.sample(["x", "y", "z"], chance.randrange(3)) for _ in texts],
    }
    corpus = corpus_of(tmp_path_factory.mktemp("coded"), ["la casa"])
    add(corpus, texts, **columns)
    for query in ("casa", '[] "casa"'):
        lines = cl.concordance(corpus, query, sample=80)
        for coder in "ABC":
            codes = chance.choices(["p", 'q\\"', "r", None], [5, 3, 1, 2], k=80)
            cl.set_codes(corpus, lines.assign(code=codes), coder)
    return corpus


def test_shares_are_those_of_pandas_and_intervals_those_of_scipy(study):
    counts = cl.code_counts(study, "casa", group="year", coder="B")
    coded = cl.codes(study, "casa", coder="B", group="year")
    expected = pd.crosstab(coded["year"], coded["code"])
    assert len(counts) == expected.size
    for row in counts.itertuples():
        assert (row.frequency, row.lines) == (expected[row.code][row.year], expected.loc[row.year].sum())
        interval = binomtest(row.frequency, row.lines).proportion_ci(method="wilson")
        assert (row.low, row.high) == pytest.approx(interval)
    assert len(cl.plot.code_counts(counts).get_yticklabels()) == 4


@pytest.mark.parametrize("group", [None, "party", "tags", "year", {"early": (2000, 2001)}])
def test_each_row_s_query_gives_exactly_its_lines(study, group):
    for view, coder in ((study, None), (study.where(start=2001), "B")):
        counts = cl.code_counts(view, group=group, coder=coder)
        coded, keys = cl.codes(view, group=group, coder=coder), list(counts.columns[:-6])
        for row in counts.to_dict("records"):
            found = cl.concordance(view, row["query"]).assign(code=row["code"])
            own = coded[(coded[keys] == [row[key] for key in keys]).all(axis=1)]
            assert len(found) == row["frequency"] and given(found).keys() <= given(own).keys()


def test_coded_lines_are_a_query_like_any_other(corpus, lines):
    cl.set_codes(corpus, lines, "A")
    assert cl.concordance(corpus, '"la"%c coded("casa", "Literal")')["right"].str[:3].tolist() == [
        "è s",
        "dei",
    ]
    near = cl.collocations(corpus, 'coded("casa", "metaphor")', (0, 1), min_frequency=1)
    assert set(near["item"]) == {"comune", "di"} and len(cl.concordance(corpus, near["query"][0])) == 1
    with pytest.raises(cl.CorpusError, match="Did you mean 'metaphor'"):
        cl.concordance(corpus, 'coded("casa", "metafor")')


def test_a_line_counts_once_with_the_code_of_most_coders(corpus, lines):
    for coder, codes in {"A": "xxx", "B": "xyy", "C": "yy"}.items():
        cl.set_codes(corpus, lines[: len(codes)].assign(code=list(codes)), coder)
    with pytest.warns(UserWarning, match="tied on 1 line"):
        counts = cl.code_counts(corpus)
    assert counts[["code", "frequency"]].to_numpy().tolist() == [["x", 1], ["y", 1]]
    assert counts.attrs["disputed"] == 3


def test_agreement_is_scikit_learn_s_and_disputes_can_be_coded_again(study):
    coded = cl.codes(study)
    pairs = cl.agreement(coded)
    wide = coded.pivot(index=["scheme", "document", "start"], columns="coder", values="code")
    assert len(pairs) == 6
    for row in pairs.itertuples():
        both = wide.loc[row.scheme, [row.first, row.second]].dropna()
        assert (row.n, row.kappa) == (len(both), pytest.approx(cohen_kappa_score(*both.T.to_numpy())))
    disputed = cl.disagreements(cl.codes(study, "casa"))
    tool = cl.code(study, disputed, coder="D")
    assert (tool.scheme, len(tool.items)) == ("casa", (wide.loc["casa"].nunique(axis=1) > 1).sum())
