"""Pages that hide their text, misname it, misdeclare it, or have none."""

import base64
import datetime as dt
import json
import random
from contextlib import suppress

import pytest

from corpuslab.errors import Refused
from corpuslab.formats.html import read_html, whole_text

TITLE = "Orchard to open in spring"
TEXT = [
    "The village has planted forty apple trees on the slope behind the church, where the old school stood.",
    "Volunteers dug the holes over three weekends, and a nursery in the next valley gave the young trees.",
    "Nobody expects fruit for five years, but the paths and the benches will be ready by the end of April.",
    "The parish will mow the grass twice a year, and has asked the beekeepers to bring two of their hives.",
]
BODY = "".join(f"<p>{line}</p>" for line in TEXT)
H1 = f"<h1>{TITLE}</h1>"
MENU = "<nav>" + "".join(f'<a href="/{n}">Section {n}</a> ' for n in range(8)) + "</nav>"
CONSENT = (
    "<p>We and our partners use cookies to keep this site running and to show you personalised ads.</p>"
    "<p>You can withdraw your consent whenever you like, in the privacy settings at the foot of a page.</p>"
)


def page(body, head="", title=TITLE, lang="en"):
    return f'<html lang="{lang}"><head><title>{title}</title>{head}</head><body>{MENU}{body}</body></html>'


def read(*parts, language="en", **named):
    return read_html(page(*parts, **named).encode(), language)


def reason(*parts, **named):
    with pytest.raises(Refused) as refusal:
        read(*parts, **named)
    return refusal.value.reason


def stated(**fields):
    return f'<script type="application/ld+json">{json.dumps({"@type": "NewsArticle", **fields})}</script>'


@pytest.mark.parametrize(
    "name", ["tagText_9x", "share-body", "sidebar-right", "author-story", "modal", "toc_1"]
)
def test_a_word_in_a_name_does_not_cost_the_article(name):
    each = "".join(f'<p class="{name}">{line}</p>' for line in TEXT)
    for body in (each, f'<div class="{name}">{BODY}</div>'):
        assert read(f"<article>{H1}{body}</article>").text.split("\n") == TEXT


def test_an_opinion_piece_is_no_comment():
    assert read(f'{H1}<div class="piece tone-comment">{BODY}</div>').text.split("\n") == TEXT


def test_a_short_article_does_not_give_way_to_what_surrounds_it():
    around = f'<div class="related">{BODY * 2}</div><div id="cookie-box">{CONSENT * 9}</div>'
    text = " ".join(TEXT[:3])
    assert read(f"<article>{H1}<p>{text}</p></article>{around}").text == text


@pytest.mark.parametrize("count", [1, 4])
def test_a_login_box_does_not_cost_the_article(count):
    form = '<form class="login"><h2>Log in</h2><input name=user><input type=password></form>'
    body = "".join(f"<p>{line}</p>" for line in TEXT[:count])
    for main in (
        f"<div>{H1}{body}{form}</div>",
        f"{form}{H1}{body}",
        f"<form>{H1}{body}<input type=password></form>",
    ):
        assert read(main).text.split("\n") == TEXT[:count]


def test_a_post_of_links_is_a_text():
    links = "".join(f'<li><a href="/{n}">{line[:-1]}</a>' for n, line in enumerate(TEXT))
    assert len(read(f'{H1}<div class="entry-content"><ul>{links}</ul></div>').text.split("\n")) == 4


@pytest.mark.parametrize(
    ("body", "head"),
    [
        (f"<div id=app>Loading</div><noscript>{H1}{BODY}</noscript>", ""),
        (f"<noscript><div class=off></noscript>{H1}{BODY}", ""),
        (f"{H1}{BODY}<noscript>{BODY}</noscript>", ""),
        (f"<noscript>This site works best with JavaScript.</noscript><noscript>{BODY}</noscript>", ""),
        (f"<div style='display:none'>{H1}{BODY}</div>", ""),
        ("<div id=app></div>", stated(articleBody="\n".join(TEXT))),
        (f"{H1}<p>{TEXT[0]}</p>", stated(articleBody=BODY)),
        (H1, stated(articleBody=BODY.replace("<", "&lt;"))),
        (f"<div class=consent>{CONSENT}<button>Accept</button></div>", stated(articleBody=BODY)),
    ],
)
def test_a_text_that_waits_for_a_script(body, head):
    content = read(body, head)
    assert (content.title, content.text.split("\n")) == (TITLE, TEXT)


@pytest.mark.parametrize(
    "post",
    [
        '<div class="post"><dl class="postprofile"><dd>Joined: 2 May 2011</dl><div class="postbody">'
        '<p class="author">by ann » {day} June 2021</p><div class="content">{text}</div>'
        '<div class="signature">A day without a garden is a day that is wasted, they say.</div></div></div>',
        '<article class="message"><div class="message-user">Member since <time>2 May 2011</time></div>'
        '<div><time>{day} June 2021</time><div class="bbWrapper">{text}</div></div></article>',
        '<li class="comment"><b class="date">{day} June 2021</b><div class="comment-text">{text}</div></li>',
        '<table class="postbit"><tr><td class="thead">{day} June 2021<tr><td>Join Date: 2 May 2011'
        '<td><div id="post_message_{day}">{text}</div></table>',
    ],
)
def test_a_thread_is_its_posts_and_is_dated_by_the_first(post):
    texts = [*TEXT[:3], " ".join(TEXT * 3), "Thanks!"]
    content = read(H1 + "".join(post.format(day=n + 7, text=text) for n, text in enumerate(texts)))
    assert (content.text.split("\n"), content.date) == (texts, dt.date(2021, 6, 7))


def test_what_a_post_quotes_is_counted_once():
    texts = [TEXT[0], f"<blockquote>{TEXT[0]}</blockquote>{TEXT[1]}", TEXT[2]]
    assert read(H1 + "".join(f"<div class=forum-post>{t}</div>" for t in texts)).text.split("\n") == TEXT[:3]


def test_posts_under_an_article_or_a_video_are_not_its_text():
    posts = "".join(f'<div class="forum-comment">{line[::-1]}.</div>' for line in TEXT * 3)
    assert read(f"<article>{H1}{BODY}</article>{posts}").text.split("\n") == TEXT
    posts = posts.replace("forum-", "")
    assert read(H1 + posts, stated(datePublished="2020-01-02")).text == ""


@pytest.mark.parametrize(
    ("body", "lang"),
    [
        (f"<h1>Your privacy</h1>{CONSENT}<button>I agree</button>", "en"),
        (f"<div id=gdpr-notice>{CONSENT}</div>", "en"),
        (f"<form><h2>One more step</h2>{CONSENT}<input type=submit value='Accept all'></form>", "en"),
        (
            "<h1>Willkommen</h1><p>Wir und unsere Partner verwenden Cookies, um personalisierte Werbung "
            "zu zeigen. Sie können Ihre Einwilligung jederzeit widerrufen.</p><a href=/ok>Zustimmen</a>",
            "de",
        ),
    ],
)
def test_a_consent_wall_is_refused(body, lang):
    for head in ("", '<meta name="date" content="2020-01-02">'):
        assert reason(body, head, title="Example", lang=lang) == "consent wall"


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Just a moment...", "<noscript>Enable JavaScript and cookies to continue</noscript>"),
        ("Example", "<h1>a.example</h1><p>Verifying you are human. This may take a few seconds.</p>"),
        ("Attention Required! | Guard", f"<h1>Sorry, you have been blocked</h1>{BODY}"),
    ],
)
def test_a_browser_check_is_refused(title, body):
    assert reason(body, title=title) == "browser check"


def test_a_text_that_speaks_of_walls_is_kept():
    banner = f"<div class=cookie-bar>{CONSENT}<button>Accept</button></div>"
    assert "our partners" in read(f"<article>{H1}{CONSENT}{BODY}</article>{banner}").text
    assert "our partners" in read(f"<article>{H1}<p>3 May 2020</p>{CONSENT}</article>{banner}").text
    assert read(f"{H1}{BODY}<form>Prove you are human: <input></form>").text.split("\n") == TEXT
    assert read(f"{H1}<p>{TEXT[0]}</p><form>Prove you are human: <input></form>").text == TEXT[0]


@pytest.mark.parametrize(
    ("lang", "line", "month"),
    [
        ("hr", '<p class="date">4. listopada 2021.</p>', 10),
        ("pl", '<p class="date">4 listopada 2021</p>', 11),
        ("cs", "<p>4. listopadu 2021</p>", 11),
        ("de", "<div>Erstellt von Uwe am Donnerstag, 4. März 2021</div>", 3),
        ("de", "<p>Köln, 4. Mai 2021 – Der Verein hat am Wochenende vierzig Bäume gepflanzt.</p>", 5),
        ("fr", "<p>Publié le 4 août 2021, mis à jour le 9 août 2021</p>", 8),
        ("es", "<span>4 de enero de 2021</span>", 1),
        ("ja", "<p>2021年6月4日</p>", 6),
    ],
)
def test_a_date_in_the_pages_own_language(lang, line, month):
    assert read(f"<article>{H1}{line}{BODY}</article>", lang=lang).date == dt.date(2021, month, 4)


def test_what_readers_see_settles_a_doubtful_declaration():
    body = f"{H1}<p>01.11.2023</p>{BODY}"
    assert read(body, '<meta name="date" content="11/01/2023">', lang="de").date == dt.date(2023, 11, 1)


@pytest.mark.parametrize(
    ("before", "title"),
    [
        (
            '<h1><a href="/">News from the villages of the upper valley</a></h1>',
            "News from the villages of the upper valley",
        ),
        ("<div class=modal><h1>Get our letter every week</h1></div><h1>What is on this week</h1>", "Home"),
        ("<h1>News from the upper valley</h1>", f"{TITLE} | News from the upper valley and its villages"),
        (
            "<aside><h1>Most read this week</h1><p>Another story that many have read today.</aside>",
            "",
        ),
    ],
)
def test_the_title_among_many_h1(before, title):
    assert read(f"{before}<div>{H1}{BODY}</div><h1>More from our writers</h1>", title=title).title == TITLE


RUSSIAN = "Правительство утвердило новые правила перевозки пассажиров, сообщили в министерстве транспорта."
POLISH = "Mieszkańcy są zadowoleni, choć część z nich się śmieje, że środki na szkołę wciąż są zbyt małe."
GERMAN = "Die Bürger müssen für größere Straßen zahlen, erklärte die Behörde – „natürlich“ ungern."


@pytest.mark.parametrize(
    ("text", "real", "declared"),
    [
        (RUSSIAN, "utf-8", "windows-1251"),
        (RUSSIAN, "cp1251", "utf-8"),
        (RUSSIAN, "cp1251", "iso-8859-1"),
        (RUSSIAN, "koi8-r", "windows-1251"),
        (POLISH, "cp1250", "iso-8859-2"),
        (POLISH, "iso-8859-2", "iso-8859-1"),
        (GERMAN, "cp1252", "utf-8"),
        (GERMAN, "utf-8", "iso-8859-1"),
        (GERMAN, "utf-8", "utf-16"),
        ("市政府昨天通过了新的预算，将为学校和道路提供更多的资金。", "utf-8", "gb2312"),
    ],
)
def test_a_wrong_encoding_is_overruled(text, real, declared):
    assert read_html(f"<meta charset={declared}><p>{text}".encode(real), "en").text == text
    assert (
        read_html(f"<p>{text}".encode(real), "en", content_type=f"text/html; charset={declared}").text == text
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("The club paid £115m for him, £14m more than its rivals, and £800,000 a month. " * 4, "cp1252"),
        ("Az első fő előadó szerint a jövő idő erős, és a következő lehetőség is előtte áll. " * 4, "cp1250"),
    ],
)
def test_a_right_encoding_stands_against_a_browsers_guess(text, encoding):
    assert read_html(f"<meta charset={encoding}><p>{text}".encode(encoding), "en").text == text.strip()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_no_part_of_the_text(encoding):
    assert whole_text(f"<p>{GERMAN}".encode(encoding)) == GERMAN


def test_a_stray_byte_does_not_garble_the_rest():
    assert (
        read_html(f"<meta charset=utf-8><p>{GERMAN}".encode() + b" Caf\xe9.", "de").text == f"{GERMAN} Café."
    )


ENCODED = base64.b64encode(random.Random(1).randbytes(300)).decode()


@pytest.mark.parametrize(
    "residue",
    [
        ENCODED,
        f"data:image/png;base64,{ENCODED}",
        '&lt;img src="a.png" alt="A tree"&gt;',
        "&lt;script&gt;track(1);&lt;/script&gt;",
        '[gallery ids="1,2"][/vc_column]',
        "{{ article.title }}",
        '{"id": 3, "name": "A tree."}',
        "(adsbygoogle = window.adsbygoogle || []).push({});",
    ],
)
def test_no_code_is_stored_as_words(residue):
    assert read(H1 + BODY.replace("</p>", f"</p><p>{residue}</p>", 1)).text.split("\n") == TEXT


def test_code_that_is_the_subject_stays():
    body = '<p>Write <code>&lt;a href="x"&gt;</code> for a link.<p>The &lt;p&gt; tag [sic] is older.'
    assert read(H1 + body + BODY).text.startswith(
        'Write <a href="x"> for a link.\nThe <p> tag [sic] is older.'
    )


def test_the_whole_text_of_a_chapter():
    chapter = f'<title/><h1>I</h1><p class="comment">"No."</p><aside>Note</aside><p>{ENCODED}'
    assert whole_text(chapter.encode()) == 'I\n"No."\nNote'


def test_a_damaged_page_gives_a_text_or_a_reason():
    chance = random.Random(16)
    parts = [
        H1,
        BODY,
        CONSENT,
        MENU,
        RUSSIAN,
        ENCODED,
        stated(articleBody=BODY),
        "3 May 2020",
        "&lt;a b=",
        "{{",
    ]
    parts += [
        f"<div class={name}>" for name in ("postbit", "comment", "share", "entry-content", "ingredients")
    ]
    parts += [
        "</div>",
        "<noscript>",
        "<time>",
        "<td>",
        "<h1><a href>",
        "<meta charset=koi8-r>",
        "<p class=' '>",
    ]
    texts = 0
    for _ in range(600):
        data = bytearray("".join(chance.choices(parts, k=chance.randrange(25))).encode())
        for _ in range(chance.randrange(4) if data else 0):
            data[chance.randrange(len(data))] = chance.randrange(256)
        with suppress(Refused):
            text = read_html(bytes(data), "en").text
            assert all(line == " ".join(line.split()) for line in text.split("\n"))
            texts += bool(text)
    assert texts > 300
