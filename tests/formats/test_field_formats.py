"""TEI, collections in XML, press exports, feeds, books, subtitles, RTF and tar."""

import gzip
import io
import re

import made_formats as made
import pytest
from made_formats import tei
from samples import losses, written

import corpuslab as cl
from corpuslab.errors import Refused
from corpuslab.formats import detect, readers
from corpuslab.formats.files import File
from corpuslab.formats.read import read_bytes
from corpuslab.formats.tables.records import Layout
from corpuslab.index.imported import COLUMN


def one(data, name="a.xml", language="en"):
    return read_bytes(data.encode() if isinstance(data, str) else data, language, name=name)


def many(data, name="a.xml"):
    """A file's records, or None if it is one document."""
    file = File(name, name, name, lambda: io.BytesIO(data.encode() if isinstance(data, str) else data))
    layout = Layout(name, "en", {}, None)
    reader = readers.READERS.get(readers.closer_kind(file, file.kind(), layout))
    return reader and [record for batch in reader(file, layout) for record in batch.records]


def cells(records, *names):
    return [tuple(record.get(name) for name in names) for record in records]


@pytest.fixture
def english(tmp_path):
    return cl.Corpus(tmp_path / "corpus", language="en")


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<p>a <choice>\n<orig>olde</orig>\n<reg>old</reg>\n</choice>, b</p>", "a old, b"),
        ("<p><choice><unclear>cat</unclear><unclear>cot</unclear></choice></p>", "cat"),
        (
            "<p>a <app><rdg>dog</rdg><lem>cat</lem></app> <app><rdg>sat</rdg><rdg>set</rdg></app></p>",
            "a cat sat",
        ),
        ("<p>c<subst> <del>o</del> <add>a</add> </subst>t</p>", "cat"),
        ('<p>pier<note>Gone.</note>and quay<ref target="#n1">1</ref><note>So.</note>.</p>', "pier and quay."),
        ("<sp><speaker>ANN</speaker><l>Go<stage>Exit</stage> now</l><l>then</l></sp>", "Go now\nthen"),
        ('<p>har-\n <lb break="no"/>bour, har<pb/>bour, was<lb/>glad</p>', "harbour, harbour, was glad"),
        ("<p>har-<lb/>\n<fw>12 TIDES</fw><pb/>\nbour, win¬<lb/>ter</p>", "harbour, winter"),
        ("<p>sea-going or sea-<lb/>going, North-<lb/>East</p>", "sea-going or sea-going, North-East"),
        ("<p><c>T</c>he end<figure><figDesc>A ship</figDesc></figure></p>", "The end"),
        ("<p>Two:<list><item>one</item><item>two</item></list></p>", "Two:\none\ntwo"),
        ("<table><row><cell>a</cell><cell>b</cell></row></table>", "a b"),
        ("<p><s>One.</s><s>Two.</s></p>", "One. Two."),
        ("<p><w>It</w><w>left</w><pc>,</pc><w>late</w></p>", "It left, late"),
        ("<p><w>I </w><w>do</w><w>n't </w><c>‘</c><w>go</w><c>’</c></p>", "I don't ‘go’"),
        ("<p>A <binaryObject>AAAA</binaryObject>ship</p>", "A ship"),
    ],
)
def test_tei_gives_one_reading_of_the_running_text(body, text):
    assert one(tei(body)).text == text


@pytest.mark.parametrize(
    ("source", "date", "precision"),
    [
        ('<bibl><date when="1850-03-04"/></bibl>', "1850-03-04", None),
        ("<bibl><date>March 1850</date></bibl>", "1850-03-01", "month"),
        ('<bibl><date notBefore="1850-03-04" notAfter="1850-06-01"/></bibl>', "1850-01-01", "year"),
        (
            '<bibl><date>1868</date></bibl><bibl type="firstEdition"><date>[1860]</date></bibl>',
            "1860-01-01",
            "year",
        ),
        ('<bibl><author>A <date>1801</date></author><date from="1850" to="1860"/></bibl>', "None", None),
        ('<bibl type="digitalSource"><date>2019</date></bibl>', "None", None),
        ("<p>Born digital</p>", "2021-01-01", "year"),
    ],
)
def test_a_tei_text_has_its_own_date_and_not_that_of_its_encoding(source, date, precision):
    header = f"<publicationStmt><date>2021</date></publicationStmt><sourceDesc>{source}</sourceDesc>"
    content = one(tei("<p>Text</p>", header))
    assert (str(content.date), content.extra.get("date_precision")) == (date, precision)


def test_p4_needs_no_dtd():
    doctype = (
        """<!DOCTYPE TEI.2 SYSTEM "tei2.dtd" [<!ENTITY % Prose SYSTEM "p.dtd"> %Prose; <!ENTITY me "Ann">]>"""
    )
    header = "<teiHeader><fileDesc><titleStmt><author>&me;</author></titleStmt></fileDesc>&fund;</teiHeader>"
    content = one(
        f"{doctype}<TEI.2>{header}<text><p>Caf&eacute; &amp; <![CDATA[&c.]]></p></text></TEI.2>", "a"
    )
    assert (content.text, content.author) == ("Café & &c.", "Ann")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("declared", ["UTF-8", "ISO-8859-1", "UTF-16"])
def test_xml_that_was_saved_anew_under_its_old_declaration(encoding, declared):
    markup = f'\n<?xml version="1.0" encoding="{declared}"?>' + tei("<p>L’été à Orléans, déjà</p>")
    assert one(markup.encode(encoding), language="fr").text == "L’été à Orléans, déjà"


def test_tagged_tei_keeps_its_tokens_and_its_file(tmp_path):
    corpus = cl.Corpus(tmp_path / "corpus", language="es")
    cl.ingest(corpus, written(tmp_path / "novels" / "a.xml", made.TAGGED).parent)
    assert corpus.documents(["source", "text"]).values.tolist() == [["novels", "La casa del mar. Sí"]]
    assert len(cl.concordance(corpus, '[lemma="de" & upos="ADP"] [lemma="mar"]')) == 1
    assert one(made.TAGGED).extra[COLUMN].split("\n")[:7] == [
        "La\tel\tDET\t_\tGender=Fem",
        "casa\tcasa\tNOUN\tNCFS\t_",
        "del\tde\tADP\t_\t_",
        "mar\tmar\tNOUN\t_\t_",
        ".\t.\tPUNCT\t_\t_",
        "",
        "Sí\tsí\tINTJ\t_\t_",
    ]


def test_a_tei_corpus_gives_its_texts_and_speeches():
    header = f"<teiHeader><profileDesc>{made.PEOPLE}{made.PARTIES}</profileDesc></teiHeader>"
    records = many(f"<teiCorpus>{header}{tei('<p>Prose</p>', title='One')}{made.SITTING}</teiCorpus>")
    assert cells(records, "title", "date", "speaker", "speaker_party", "text") == [
        ("One", None, None, None, "Prose"),
        ("A title", "2021-05-06", "Ann Reed", "New", "Order. Order!\nGo on."),
        ("A title", "2021-05-06", "Bob", None, "Order. Order!"),
    ]


def test_parlamint_lists_its_speakers_in_other_files(english, tmp_path):
    root = (
        '<teiCorpus xmlns:xi="http://www.w3.org/2001/XInclude"><xi:include href="P-listOrg.xml"/></teiCorpus>'
    )
    files = {"P.xml": root, "P-listPerson.xml": made.PEOPLE, "P-listOrg.xml": made.PARTIES}
    for name, content in (files | {"2021/P_2021-05-06.xml": made.SITTING}).items():
        written(tmp_path / "in" / name, content)
    cl.ingest(english, tmp_path / "in")
    assert english.documents(["speaker", "speaker_party"]).values[0].tolist() == ["Ann Reed", "New"]
    assert len(english) == 2 and set(losses(english)) == set(files)


def test_collections_whatever_their_unit():
    assert cells(many(made.SPEECHES), "date", "party", "text") == [
        ("2020-03-04", "New", "Order.\nGo on."),
        ("2020-03-05", "Old", "Thank you."),
    ]
    bootcat = (
        '<text id="1" uri="http://a.example/?a&b">\nR&D < 3\n</text>\n<text id="2"><s>A.</s><s>B.</s></text>'
    )
    assert cells(many(bootcat, "corpus.txt"), "uri", "text") == [
        ("http://a.example/?a&b", "R&D < 3"),
        (None, "A.\nB."),
    ]
    row = "<Fall><Datum>2020</Datum><title>T</title><Inhalt>&lt;p&gt;Long enough&lt;/p&gt;</Inhalt></Fall>"
    assert cells(many(f"<all>{row * 2}</all>"), "title", "text") == [("T", "Long enough")] * 2
    assert cells(many('<r><row Id="1" Body="&lt;p>A&lt;/p>"/><row Id="2" Body="B"/></r>'), "text") == [
        ("A",),
        ("B",),
    ]
    assert cells(many('<doc id="1">\n<p>\nOne\n</p>\n<p>Two</p>\n</doc>', "a.txt"), "text") == [("One\nTwo",)]


def test_the_parts_of_one_text_are_no_collection():
    assert many("<book><chapter n='1'><p>A</p></chapter><chapter n='2'><p>B</p></chapter></book>") is None
    assert many("<note><list><item>A</item><item>B</item></list></note>") is None
    content = one('<text title="Tides" date="1901" genre="essay"><p>A</p></text>')
    assert (content.title, content.date.year, content.extra["genre"]) == ("Tides", 1901, "essay")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_nexis_in_text(encoding):
    first, second = many(made.NEXIS.replace("\n", "\r\n").encode(encoding), "a.TXT")
    assert first == {
        "source": "Island Post",
        "date": "1990-03-01",
        "title": "Ferry is late; Again",
        "author": "Ann Reed",
        "category": "NEWS",
        "page": "3",
        "length": "1020",
        "text": "The ferry was late.\nSUBJECT: was all that the letter said.\nREED: It sank.",
        "graphic": "The ferry Its crew",
        "load_date": "March 9, 1990",
        "tags": ["FERRIES", "TIDES"],
    }
    assert cells([second], "date", "title", "text") == [("2012-02-27", "Fähre", "Sie kam spät.")]


def test_nexis_in_html_is_as_in_text():
    blocks = (re.sub(r"\n +", "<br>", block) for block in made.NEXIS.split("\n\n"))
    page = "<html><body>" + "".join(f"<div><p><span>{block}</span></p></div>" for block in blocks)
    assert many(page, "a.html") == many(made.NEXIS, "a.txt")


@pytest.mark.parametrize("write", [made.docx, made.rtf, "\n".join])
def test_nexis_uni_and_factiva_in_any_wrapping(write):
    assert cells(many(write(made.NEXIS_UNI), "a"), "title", "source", "date", "author", "tags", "text") == [
        (
            "Best of 2018",
            "Island Post",
            "2019-07-01 21:20:00",
            "Ann Reed",
            ["FERRIES"],
            "The ferry was late.",
        ),
        ("Tides", "Evening Star", "2019-07-03", None, None, "They were high."),
    ]
    assert cells(many(write(made.FACTIVA), "a"), "title", "source", "date", "author", "text") == [
        (
            "Ferry is late",
            "Island Post",
            "2017-04-01 11:21:00",
            "Ann Reed",
            "The ferry was late.\nIN the end it came.",
        ),
        ("Tides run high", "Evening Star", "2017-04-02", "", "They were high."),
    ]


def test_factiva_in_html_with_and_without_its_codes():
    assert cells(many(made.FACTIVA_PAGE, "a.html"), "title", "category", "author", "date", "text") == [
        ("Ferry is late", "News", "Ann Reed", "2017-04-01", "The ferry was late.\nIN the end it came.\nSo."),
        ("Neue Fähre", "Berlin", "Jo Kai", "2017-03-02", "Sie kam spät."),
    ]


def test_a_text_that_only_has_an_exports_words_is_one_document():
    assert many("A report\n\n1 of 3 DOCUMENTS\n\nwas lost.", "a.txt") is None
    assert many("A report\nEnd of Document\n", "a.txt") is None


def test_the_columns_of_a_table_do_not_upset_an_export_beside_it(english, tmp_path):
    written(tmp_path / "in" / "a.csv", "Said,n\nThe tide is out.,1\n")
    written(tmp_path / "in" / "b.txt", made.NEXIS)
    cl.ingest(english, tmp_path / "in", columns={"text": "Said"})
    assert {"The tide is out.", "Sie kam spät."} < set(english.documents()["text"])


def test_feeds():
    assert cells(many(made.RSS, "a") + many(made.ATOM), "title", "url", "date", "text") == [
        ("Fish & chips", "https://a.example/1", "2020-03-10 23:30:00", "The café opened.\nAgain."),
        ("Ferry", "https://a.example/2", None, "It is late."),
        ("Tide", "https://a.example/3", "2021-02-03 04:05:06", "High\nLow"),
    ]


def test_books():
    book = one(made.zipped(made.BOOK), "a.epub")
    assert (book.title, book.author, str(book.date)) == ("Tides", "Ann Reed", "1901-05-01")
    assert book.text == "One\nCafé\n“No.”\nShare this"
    book = one(made.FB2, "a.fb2", "ru")
    assert (book.title, book.author, book.date.year) == ("Паром", "Анна Речная", 1925)
    assert (book.text, book.extra["notes"]) == ("Глава\nПаром ушёл.\nРаз\nДва", "Судно.")
    lock = '<encryption><CipherReference URI="z.xhtml"/></encryption>'
    with pytest.raises(Refused, match="encrypted"):
        one(made.zipped(made.BOOK | {"META-INF/encryption.xml": lock}))


def test_subtitles():
    said = "The ferry is late again, as in 1984\nIs it?\nIs it?"
    assert (
        one(made.SRT, "a.txt").text
        == one(made.SRT.replace("\n", "\r\n").encode("utf-16"), "a.srt").text
        == said
    )
    assert one(made.VTT, "a.vtt").text == "fish & chips for two"


def test_rtf():
    link = r'{\field{\*\fldinst{HYPERLINK "http://a.example"}}{\fldrslt{\ul the site}}}'
    lines = [rf"Caf\'e9 \u-10179?\u-8704? {link}{{\pict 89504e47}}", r"a\cell b\cell\row"]
    assert one(made.rtf(lines), "a.doc").text == "Café 😀 the site\na b"
    russian = r"{\rtf1\ansi\ansicpg1251{\fonttbl{\f0 Arial;}{\f1\fcharset238 B;}}\f0 Паром {\f1 \'b3}}"
    assert one(russian.encode("cp1251")).text == one(russian).text == "Паром ł"


def test_rtf_keeps_its_notes_and_text_boxes_once():
    note = r"{\super\chftn}{\footnote\pard{\super\chftn} See {\i caf\'e9} \}.}"
    box = r"{\shp{\*\shpinst{\sp{\sn a}{\sv 1}}{\shptxt In a box}}{\shprslt{\*\do{\dptxbxtext In a box}}}}"
    header = r"{\headerl{\shp{\*\shpinst{\shptxt Draft}}}}"
    lines = [rf"{header}The port{note} is shut.", rf"{box}Ships wait.{{\*\footnote\ftnalt An endnote}}"]
    assert one(made.rtf(lines)).text == "The port is shut.\nShips wait.\nSee café }.\nIn a box\nAn endnote"


def test_plain_text_loses_only_markup_and_base64():
    assert one("<A> so did it </A>\n<B> no <laughs> never </B>", "a.txt").text == "so did it\nno never"
    assert one("<p> Home\n<p> Log in", "a.txt").text == "Home\nLog in"
    assert one("<text id=1>\n<u who=A>Yes\n</text>", "a.txt").text == "Yes"
    prose = "Write <p> for a paragraph.\n\n  If a < b, stop."
    assert one(prose, "a.txt").text == prose
    assert one("Hello\n" + ("QUJD0" * 15 + "A\n") * 4 + "QQ==\nBye", "a.txt").text.split() == ["Hello", "Bye"]


@pytest.mark.parametrize("packing", ["", "gz", "xz"])
def test_tar(english, tmp_path, packing):
    written(tmp_path / "elsewhere.txt", "Not in the archive")
    members = {"./plays/é.txt": b"One", "../b.txt.gz": gzip.compress(b"Two"), "._c": b"x", "link.txt": None}
    cl.ingest(english, written(tmp_path / "in" / "a.tgz", made.tarred(members, packing)))
    found = english.documents(["id", "name", "source", "text"]).set_index("text")
    assert set(found.index) == {"One", "Two"} and found.loc["One", ["name", "source"]].tolist() == [
        "é.txt",
        "plays",
    ]
    assert english.original(found["id"]["One"]) == b"One"


def test_tar_has_the_guards_of_zip(english, tmp_path, monkeypatch):
    monkeypatch.setattr(detect, "MAX_FILE_BYTES", 1_000_000)
    deep = b"x"
    for name in ("e.txt", "d.tar", "c.tar", "b.tar"):
        deep = made.tarred({name: deep})
    written(tmp_path / "in" / "deep.tar", deep)
    written(tmp_path / "in" / "bomb.tgz", made.tarred({"a.txt": b"a" * 9_000_000}, "gz"))
    written(tmp_path / "in" / "cut.tar", made.tarred({"a.txt": b"a" * 5000})[:2000])
    cl.ingest(english, tmp_path / "in")
    assert losses(english) == {
        "bomb.tgz": "too large",
        "d.tar": "archive nested too deep",
        "cut.tar": "truncated or damaged file",
    }


def test_real_novels_and_exports(shared_data, tmp_path):
    corpus = cl.Corpus(tmp_path / "corpus", language="fr")
    cl.ingest(corpus, [shared_data / "texts" / "novels" / "files", shared_data / "texts" / "nexis"])
    novels = corpus.where(source="files").documents(["author", "date", "date_precision"])
    assert novels["date"].dt.year.tolist() == [1860, 1910, 1889, 1908]
    assert set(novels["date_precision"]) == {"year"} and novels["author"][0] == "Juliette Adam"
    for name in ("sample.TXT", "sample.DOCX"):
        articles = corpus.where(name=name).documents(["title", "date", "length", "text"])
        assert len(articles.dropna()) == 10
        assert not articles["text"].str.contains("LOAD-DATE|Load-Date|All Rights Reserved").any()
