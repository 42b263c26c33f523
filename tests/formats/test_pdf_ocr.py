import re
import sys
from importlib.util import find_spec

import pytest
from made_pdfs import at, block, pdf, scan

from corpuslab.errors import CorpusError, Refused
from corpuslab.formats.pdf import ocr, read_pdf

LINES = [
    "Il consiglio comunale approva il bilancio di previsione per il",
    "prossimo anno e dispone che la presente deliberazione venga",
    "pubblicata per quindici giorni consecutivi nel sito del comune",
    "e trasmessa agli uffici competenti, che ne cureranno senza",
    "ritardo la completa esecuzione secondo le norme vigenti.",
]
TEXT = " ".join(LINES)
SIZE = (595, 288)
STAMP = "Protocollo n. 123 del registro generale"

needs_engine = pytest.mark.skipif(not find_spec("tesserocr"), reason="tesserocr is not installed")


@needs_engine
def test_only_the_scanned_page_goes_to_ocr():
    content = read_pdf(pdf([at("Una pagina scritta.", 100)], [scan(LINES)], [], size=SIZE), "it")
    assert content.text == f"Una pagina scritta.\n{TEXT}"
    assert content.extra == {"pages": 3, "ocr_pages": 1}


@needs_engine
@pytest.mark.parametrize("y", [15, 220])
def test_a_stamp_does_not_pass_for_the_text_of_a_scan(y):
    data = pdf([scan(LINES), at(STAMP, y)], size=SIZE)
    assert TEXT in read_pdf(data, "it").text
    with pytest.raises(Refused, match="needs OCR"):
        read_pdf(data, "it", ocr=False)


@needs_engine
@pytest.mark.parametrize("rotate", [90, 180, 270])
def test_a_scan_that_was_fed_in_the_wrong_way(rotate):
    assert read_pdf(pdf([scan(LINES)], size=SIZE, rotate=rotate), "it").text == TEXT


@needs_engine
@pytest.mark.parametrize(
    "lie",
    [
        lambda c: chr(ord(c) % 20 + 11),
        lambda c: chr(max(ord(c) - 29, 3)),
        lambda c: c if c == " " else chr(0xE000 + ord(c)),
        lambda c: c if c == " " else chr(0xE0 + ord(c) % 22),
    ],
    ids=["control codes", "shifted letters", "private use", "wrong code page"],
)
def test_a_broken_font_goes_to_ocr(lie):
    content = read_pdf(pdf(block(LINES, 100), size=SIZE, unicode=lie), "it")
    assert "approva il bilancio di previsione" in content.text
    assert content.extra["ocr_pages"] == 1


@needs_engine
@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("ru", "Совет депутатов утверждает бюджет города на следующий год."),
        ("pl", "Rada gminy uchwala budżet na następny rok."),
        ("en", "The council approves the budget for the coming year."),
    ],
)
def test_other_languages(language, line):
    assert read_pdf(pdf([scan([line])], size=SIZE), language).text == line


def test_a_scan_with_its_own_ocr_layer_is_not_read_again():
    content = read_pdf(pdf([scan(LINES), b"3 Tr", at("Il consiglio comunale", 100)], size=SIZE), "it")
    assert (content.text, content.extra["ocr_pages"]) == ("Il consiglio comunale", 0)


def test_without_the_engine_only_a_scan_fails(monkeypatch):
    monkeypatch.setitem(sys.modules, "tesserocr", None)
    ocr._engine.cache_clear()
    assert read_pdf(pdf(block(LINES, 200)), "it").text == TEXT
    with pytest.raises(CorpusError, match="pip install tesserocr"):
        read_pdf(pdf([scan(LINES)], size=SIZE), "it")


def test_pages_left_unread_are_counted():
    content = read_pdf(pdf(block(LINES, 100), [scan(LINES)], size=SIZE), "it", ocr=False)
    assert content.extra == {"pages": 2, "ocr_pages": 0, "unread_pages": 1}


SOUND = {
    "ru": "Совет библиотеки весь вечер обсуждал крышу над читальным залом, где вода капает между столами с "
    "прошлой осени. Мастер предложил заменить кровлю дешевле, чем все ожидали.",
    "cs": "Výbor knihovny celý večer řešil děravou střechu nad čítárnou, kde už od podzimu stojí mezi stoly "
    "kbelíky. Řemeslník nabídl, že ji opraví levněji, než všichni čekali, pokud může začít ještě před zimou.",
    "vi": "Ban quản lý thư viện đã họp suốt buổi tối về mái nhà bị dột phía trên phòng đọc. Người thợ trong "
    "làng nhận sửa chữa với giá thấp hơn mọi người nghĩ, nếu được bắt đầu trước mùa mưa.",
    "el": "Η επιτροπή της βιβλιοθήκης συζήτησε όλο το βράδυ για τη στέγη που στάζει πάνω από την αίθουσα. "
    "Ένας τεχνίτης από το χωριό πρότεινε να την επισκευάσει πριν από τον χειμώνα.",
    "en": "The library committee spent most of the evening on the leaking roof above the reading room, where "
    "buckets have stood between the desks since last autumn.",
    "cy": "Treuliodd pwyllgor y llyfrgell y rhan fwyaf o'r noson yn trafod y to sy'n gollwng uwchben yr "
    "ystafell ddarllen, lle mae bwcedi wedi sefyll rhwng y desgiau ers yr hydref.",
    "zu": "Ikomidi lomtapo wolwazi lichithe ubusuku bonke lixoxa ngophahla oluvuzayo ngaphezu kwegumbi "
    "lokufunda, lapho amabhakede emi khona phakathi kwamatafula kusukela ngonyaka odlule.",
    "kk": "Кітапхана кеңесі кеш бойы оқу залының үстіндегі шатырды талқылады, онда өткен күзден бері "
    "үстелдердің арасында шелектер тұр. Шебер оны арзан жөндеп беруді ұсынды.",
    "zh": "图书馆委员会整晚都在讨论阅览室上方漏水的屋顶，从去年秋天起，书桌之间就摆着水桶。",
}


def shifted(by):
    return lambda c: chr(ord(c) + by) if c.isalpha() else c


def rotated(letters, by):
    table = dict(zip(letters, letters[by:] + letters[:by], strict=True))
    return lambda c: table.get(c, c)


def recoded(right, wrong):
    return lambda c: c.encode(right).decode(wrong, "replace")


LIES = [
    ("ru", shifted(-0x270)),
    ("ru", lambda c: c if c == " " else chr(33 + list(dict.fromkeys(SOUND["ru"])).index(c))),
    ("ru", rotated("абвгдежзийклмнопрстуфхцчшщъыьэюя", 7)),
    ("cs", recoded("cp1250", "cp1252")),
    ("cs", lambda c: c if ord(c) < 256 else chr(ord(c) - 61)),
    ("vi", lambda c: c if c.isascii() else chr(0xA1 + ord(c) % 90)),
    ("el", shifted(-0x250)),
    ("en", shifted(0x5100)),
    ("en", rotated("abcdefghijklmnopqrstuvwxyz", 3)),
]


def page_of(language, lie=None):
    return pdf(block(SOUND[language], 100), size=SIZE, unicode=lie, embed=True)


@pytest.mark.parametrize(("language", "lie"), LIES)
def test_garbage_is_not_stored_without_ocr(language, lie):
    with pytest.raises(Refused, match="needs OCR"):
        read_pdf(page_of(language, lie), language, ocr=False)


@needs_engine
@pytest.mark.parametrize(("case", "corpus"), [(0, "ru"), (3, "cs"), (5, "vi"), (2, "en"), (4, "en")])
def test_a_wrong_map_is_read_in_the_language_of_the_page(case, corpus):
    language, lie = LIES[case]
    content = read_pdf(page_of(language, lie), corpus)
    words = {
        word for word in SOUND[language].split() if not re.search("[ả-ẫắẳẵẻếềểễỏ-ỗủ-ủử]", word)
    }  # the font lacks these
    assert len(words & set(content.text.split())) > 0.8 * len(words)
    assert content.extra == {"pages": 1, "ocr_pages": 1}


@pytest.mark.parametrize("language", SOUND)
def test_sound_text_in_an_unexpected_language_stays(language):
    content = read_pdf(page_of(language), "it")
    assert (" ".join(content.text.split()), content.extra["ocr_pages"]) == (SOUND[language], 0)


@needs_engine
@pytest.mark.parametrize(
    ("language", "lie"),
    [
        ("en", lambda c: rotated("aeiou", 1)(rotated("bcdfglmnprst", 1)(c))),
        ("ru", recoded("cp1251", "koi8-r")),
    ],
)
def test_unknown_words_that_could_be_a_language_are_counted_or_checked(language, lie):
    data = page_of(language, lie)
    assert read_pdf(data, language, ocr=False).extra["doubtful_pages"] == 1
    assert read_pdf(data, language).text == SOUND[language]


@pytest.mark.parametrize(
    "lines",
    [
        [
            f'\\DeclareMathSymbol{{\\{name}circled}}{{\\mathbin}}{{A{n}}}{{"7{n}}}'
            for n, name in enumerate("abcdefgh")
        ],
        ["The option† for the command∗ line and the driver® that prints every page™ with a flag‡ on it."],
    ],
    ids=["a program", "signs after words"],
)
def test_signs_are_no_garbage(lines):
    assert read_pdf(pdf(block(lines, 100), size=(700, 288)), "en", ocr=False).extra == {
        "pages": 1,
        "ocr_pages": 0,
    }
