import datetime as dt
import gzip
import json
import subprocess
import sys
import threading

import news_site
import pytest
from loopback import Web, redirect, reply, stall

import corpuslab as cl
from corpuslab.collect.harvest.harvest import SHIPPED
from corpuslab.collect.harvest.harvester import Pager
from corpuslab.collect.http import hosts
from corpuslab.formats.html.by_rule import read_article
from corpuslab.formats.site_rules import Listing, parse_rule, read_rule
from corpuslab.store.web.warc import Response

FIELDS = "title: h1\ntext: div.text\ndate: span.date\n"
ARCHIVE = "archive: http://a.test/{year}/{month}/{day}/\nlinks: ul.day\n"
TEXT = "Депутаты городской думы утвердили бюджет на следующий год, сообщили в мэрии. " * 5


def article(shown, head="", box="text"):
    top = f"<html><head>{head}</head><h1>Бюджет принят</h1><span class=date>{shown}</span>"
    return f"{top}<div class={box}><p>{TEXT}</p></div>"


def listing(*numbers, more=""):
    return "<ul class=day>" + "".join(f"<li><a href='/n/{n}'>Новость</a>" for n in numbers) + f"</ul>{more}"


class Site:
    """A loopback site, a rule file for it, and a corpus."""

    def __init__(self, web, folder):
        self.web, self.rule, self.corpus = web, folder / "rule.yaml", cl.Corpus(folder / "corpus", "ru")
        self.write(ARCHIVE + FIELDS)

    def write(self, rule):
        self.rule.write_text(rule, encoding="utf-8")

    def serve(self, pages):
        self.web.pages |= {f"http://a.test{path}": page for path, page in pages.items()}

    def days(self, *days):
        for day in days:
            self.serve(
                {f"/2019/03/{day:02}/": listing(day), f"/n/{day}": article(f"{day} марта 2019, 10:00")}
            )

    def harvest(self, start, end=None, **options):
        """The paths that it asked for."""
        self.web.log.clear()
        self.summary = cl.harvest(
            self.corpus, self.rule, start, end or start, 0, proxy=self.web.address, **options
        )
        return [url.removeprefix("http://a.test") for url in self.web.asked()]

    def documents(self):
        cl.convert(self.corpus, workers=1)
        return self.corpus.documents()

    def dates(self):
        return sorted(self.documents()["date"].astype(str).str[:10])

    def gaps(self):
        return cl.harvest_gaps(self.corpus)[["start", "end", "reason"]].fillna("").to_numpy().tolist()


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(hosts, "FIRST_BACK_OFF", 0.001)
    with Web() as web:
        yield Site(web, tmp_path)


def test_real_articles_in_three_layouts_keep_their_dates_and_text(site, shared_data):
    articles = news_site.real_articles(shared_data / "news" / "lenta-2025.jsonl.gz")
    site.web.pages = news_site.news_site(articles)
    site.write(news_site.RULE)
    site.harvest("2025-03", "2025-04-02")
    faults = news_site.faults(
        articles, {one.url: (one.date, one.text) for one in site.documents().itertuples()}
    )
    assert faults["missing"] == faults["wrong date"] == faults["text lost"] == []
    layouts = cl.harvest_layouts(site.corpus).set_index("layout")["documents"]
    assert layouts.to_dict() == {"modern": 99, "classic": 99, "general": 99}


def test_the_practice_sites_side_by_side(tmp_path):
    from corpuslab.practice import news

    corpus = cl.Corpus(tmp_path / "corpus", "ru")
    with cl.practice_web() as proxy:
        cl.harvest(corpus, ["novosti", "kurier.example"], "2020-11", "2021-02", delay=0, proxy=proxy)
    cl.convert(corpus, workers=1)
    written = [one for name in (news.MONTHLY, news.MAPPED) for one in news.articles(name)]
    wanted = [
        (str(a.published), a.title, a.text) for a in written if "2020-11" < str(a.published) < "2021-03"
    ]
    got = [
        (f"{one.date:%Y-%m-%d} {one.time}", one.title, one.text) for one in corpus.documents().itertuples()
    ]
    assert sorted(got) == sorted(wanted) and corpus.generated


def test_extending_the_dates_fetches_only_the_new_days(site):
    site.days(1, 3, 4)
    site.harvest("2019-03-01", "2019-03-03")
    assert site.harvest("2019-03-01", "2019-03-04") == ["/2019/03/04/", "/n/4"]
    assert site.summary.loc[0, ["periods", "gaps", "stored", "lost"]].tolist() == [4, 1, 3, 0]


def test_a_day_that_is_not_over_is_read_again(site):
    today = dt.date.today()
    site.serve({f"/{today:%Y/%m/%d}/": [listing(1), listing(1, 2)], "/n/1": article(1), "/n/2": article(2)})
    site.harvest(today)
    assert site.harvest(today) == [f"/{today:%Y/%m/%d}/", "/n/2"]


def test_gaps_are_shown_and_those_that_may_pass_are_retried(site):
    site.days(1, 2, 3, 4, 5, 6, 7)
    broken = {
        2: reply("", 503),
        3: listing(),
        4: listing(),
        5: redirect("/"),
        6: listing(1),
        7: reply("", 404),
    }
    site.serve({f"/2019/03/0{day}/": page for day, page in broken.items()} | {"/": listing(99)})
    site.harvest("2019-03-01", "2019-03-07", retries=0)
    assert site.gaps() == [
        ["2019-03-02", "2019-03-02", "HTTP 503"],
        ["2019-03-03", "2019-03-04", "listed nothing"],
        ["2019-03-05", "2019-03-05", "redirected elsewhere"],
        ["2019-03-06", "2019-03-06", "listed only articles of other days"],
        ["2019-03-07", "2019-03-07", "HTTP 404"],
    ]
    site.days(2, 3, 4, 5, 6, 7)
    assert site.harvest("2019-03-01", "2019-03-07") == ["/2019/03/02/", "/n/2"]
    site.harvest("2019-03-01", "2019-03-07", retry_all=True)
    assert site.gaps() == [] and len(site.dates()) == 7


def test_a_site_that_is_down_is_left_for_a_later_run(site):
    site.serve({"/robots.txt": reply("", 503)})
    with pytest.warns(UserWarning, match="stopped answering"):
        site.harvest("2019")
    assert site.gaps()[1] == ["2019-01-02", "2019-12-31", "not reached"]


def test_numbered_pages_end_at_a_404_but_not_at_a_failure(site):
    site.write(ARCHIVE + FIELDS + "pages: http://a.test/{year}/{month}/{day}/page/{page}/")
    pager = "<ul class=day><a href='page/2/'>2</a></ul>"
    site.serve({"/2019/03/01/": listing(1, more=pager), "/2019/03/01/page/2/": [reply("", 503), listing(2)]})
    site.serve({"/n/1": article(1), "/n/2": article(2)})
    site.harvest("2019-03-01", retries=0)
    assert site.gaps() == [["2019-03-01", "2019-03-01", "HTTP 503"]]
    assert site.harvest("2019-03-01") == ["/2019/03/01/page/2/", "/2019/03/01/page/3/", "/n/2"]
    assert site.gaps() == []


def test_paging_stays_within_the_day_and_links_within_the_site(site):
    site.write(ARCHIVE + FIELDS + "next: div.pages")
    site.days(1, 2, 3)
    pages = "<div class=pages><a href='?p=2'>2</a><a href='/2019/03/04/'>Завтра</a></div>"
    advert = "<ul class=day><a href='http://shop.test/1'>Реклама</a></ul>"
    site.serve({"/2019/03/03/": listing(3, more=pages + advert), "/2019/03/03/?p=2": listing(2, more=pages)})
    assert site.harvest("2019-03-03") == ["/2019/03/03/", "/2019/03/03/?p=2", "/n/3", "/n/2"]


def test_a_killed_harvest_resumes(site):
    site.days(1, 2, 3)
    reached = threading.Event()
    site.serve({"/n/2": [lambda _: reached.set() or stall, article("2 марта 2019")]})
    script = "import corpuslab as cl, sys; _, c, r, p = sys.argv;"
    script += "cl.harvest(cl.Corpus(c), r, '2019-03', delay=0, proxy=p)"
    with subprocess.Popen(
        [sys.executable, "-c", script, site.corpus.path, site.rule, site.web.address]
    ) as run:
        reached.wait(60)
        run.kill()
    assert site.gaps()[0][::2] == ["2019-03-03", "not reached"]
    assert site.harvest("2019-03-01", "2019-03-03") == ["/n/2", "/2019/03/03/", "/n/3"]
    assert site.dates() == ["2019-03-01", "2019-03-02", "2019-03-03"]


def test_a_mended_rule_redoes_the_stored_pages(site):
    site.days(1)
    site.serve({"/n/1": article("1 марта 2019", box="story")})
    site.harvest("2019-03-01")
    before = site.documents()
    assert before.loc[0, ["layout", "text"]].tolist() == ["general", TEXT.strip()]
    site.write(ARCHIVE + "title: h1\nlayouts:\n  new: {text: div.text}\n  old: {text: div.story}")
    after = site.documents()
    assert after["layout"].tolist() == ["old"] and after["id"].equals(before["id"])
    revision = site.corpus.folder.revision
    site.rule.unlink()
    assert site.documents().equals(after) and site.corpus.folder.revision == revision


def test_a_mended_list_of_links_takes_back_what_it_caught_with_no_network(site):
    site.days(1, 9)
    site.serve({"/2019/03/01/": listing(1, more="<ul><a href='/n/9'>Главное</a></ul>")})
    for selector, count, requests in [("ul", 2, 3), ("ul.day", 1, 0), ("ul a", 2, 0)]:
        site.write(ARCHIVE.replace("ul.day", selector) + FIELDS)
        assert len(site.harvest("2019-03-01")) == requests and len(site.documents()) == count


def test_a_sitemap_is_harvested_by_date_of_publication(site):
    def entries(tag, dates):
        return "".join(
            f"<{tag}><loc>http://a.test{at}</loc><lastmod>{day}</lastmod></{tag}>" for at, day in dates
        )

    site.write("sitemap: http://a.test/\n" + FIELDS)
    site.days(1, 2, 5, 30)
    changed = [
        ("/n/1", "2019-03-02"),
        ("/n/2", "2019-03-06"),
        ("/n/5", "2019-03-05"),
        ("/n/30", "2019-03-30"),
    ]
    files = [("/old.xml", "2018-01-01"), ("/march.xml", "2019-03-30"), ("/lost.xml", "2019-03-30")]
    site.serve({"/sitemap.xml": f"<sitemapindex>{entries('sitemap', files)}</sitemapindex>"})
    site.serve({"/march.xml": f"<urlset>{entries('url', changed)}</urlset>"})
    assert not {"/old.xml", "/n/30"} & set(site.harvest("2019-03-02", "2019-03-03"))
    assert site.dates() == ["2019-03-02"] and site.gaps() == [["", "", "HTTP 404"]]
    assert not any(path.startswith("/n/") for path in site.harvest("2019-03-01", "2019-03-05"))
    assert site.dates() == ["2019-03-01", "2019-03-02", "2019-03-05"]


def test_a_paged_list_is_read_back_to_the_dates_and_no_further(site):
    site.write("list: http://a.test/api?page={page}\narticles: /n/\n" + FIELDS)
    site.days(*range(1, 31))
    for page in range(10):
        items = [{"url": f"/n/{30 - 3 * page - at}", "title": "Новость"} for at in range(3)]
        site.serve({f"/api?page={page + 1}": json.dumps({"data": items})})
    asked = site.harvest("2019-03-11", "2019-03-13")
    assert site.dates() == ["2019-03-11", "2019-03-12", "2019-03-13"]
    assert "/api?page=9" not in asked and "/n/23" not in asked and len(asked) == len(set(asked))


def test_a_preview_reads_a_few_pages_across_the_dates(site):
    site.days(1, 31)
    site.serve({"/2019/03/01/": listing(1, 2, 3)})
    table = cl.preview_site(site.rule, "2019-03", "2019-03", 0, articles=1, proxy=site.web.address)
    assert table[["period", "problem", "layout"]].fillna("").to_numpy().tolist() == [
        ["2019-03-01", "", "main"],
        ["2019-03-16", "HTTP 404", ""],
        ["2019-03-31", "", "main"],
    ]
    assert table["listed"].tolist() == [3, 0, 1] and len(site.web.asked()) == 5


def read(page, periods=("2019-03-05",), url="http://a.test/n/1", rule=ARCHIVE + FIELDS):
    body = page if isinstance(page, bytes) else page.encode()
    return read_article(Response(url, {}, body), Listing(parse_rule(rule), list(periods)), "ru")


def declared(day):
    return f'<meta property="article:published_time" content="{day}T10:00:00">'


@pytest.mark.parametrize(
    ("page", "options", "date", "check"),
    [
        (article("5 марта 2019"), {}, "2019-03-05", "agrees"),
        (article("00:10, 6 марта 2019"), {}, "2019-03-06", "a day apart"),
        (article("сегодня"), {}, "2019-03-05", "not on the page"),
        (article("5 апреля 2019", declared("2019-03-05")), {}, "2019-03-05", "page overruled"),
        (article("5 апреля 2019"), {"url": "http://a.test/2019/03/05/x"}, "2019-03-05", "page overruled"),
        (article("5 апреля 2019"), {"url": "http://a.test/2019/04/05/x"}, "2019-04-05", "archive overruled"),
        (article("5 апреля 2019", declared("2019-04-05")), {}, "2019-04-05", "archive overruled"),
        (article("5 апреля 2019"), {"periods": ["2019-03-05", "2019-04-05"]}, "2019-04-05", "agrees"),
        (article("7 марта 2019"), {"periods": ["2019-03"]}, "2019-03-07", "agrees"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_the_date_is_checked_against_the_archive(page, options, date, check):
    content = read(page, **options)
    assert (str(content.date), content.extra["date_check"]) == (date, check)


def test_an_item_with_no_text_is_kept_and_a_stub_is_not_taken_for_the_text():
    empty = read(
        "<h1>Фото дня</h1><span class=date>5 марта 2019</span><div class=text><img></div><p>© Газета"
    )
    assert (empty.title, empty.text, empty.extra["layout"]) == ("Фото дня", "", "main")
    stub = read(f"<h1>Бюджет принят</h1><div class=text>Фото: мэрия</div><div><p>{TEXT}</p></div>")
    assert TEXT.strip() in stub.text and stub.extra["layout"] == "general"


def test_nested_matches_give_their_text_once():
    rule = ARCHIVE + "text: p, blockquote\nremove: .ad, .ad b"
    page = "<p>Раз.</p><blockquote><p>Два.</p></blockquote><p>Три<span class=ad><b>!</b></span>.</p>"
    assert read(page, rule=rule).text == "Раз.\nДва.\nТри."


def test_the_rules_encoding_yields_to_a_declared_one():
    rule = ARCHIVE + FIELDS + "encoding: windows-1251"
    assert read(article("").encode("cp1251"), rule=rule).title == "Бюджет принят"
    assert read(article("", "<meta charset=utf-8>"), rule=rule).title == "Бюджет принят"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (ARCHIVE + "titel: h1", "Did you mean 'title'"),
        (ARCHIVE + "text: #story p", "in quotes"),
        (ARCHIVE + "text: div #story", "in quotes"),
        (ARCHIVE + "text: [itemprop=articleBody]", "in quotes"),
        (ARCHIVE + "text: //div[@class='a']", "CSS selector"),
        (ARCHIVE + "title: h1", "no `text`"),
        (ARCHIVE + "articles: '('", "`articles` cannot be"),
        (ARCHIVE + "timezone: Moscow", "`timezone` cannot be"),
        (ARCHIVE + "first: 31.08.1999", "first must be"),
        (ARCHIVE + "\ttext: p", "line 3.*indented"),
        (ARCHIVE + "text: p\ntext: div", "line 4: 'text' is given twice"),
        (ARCHIVE.replace("{day}", "{dya}"), "Did you mean 'day'"),
        (ARCHIVE.replace("http://", ""), "whole web address"),
        (ARCHIVE.replace("links", "text"), "which links are articles"),
        ("", "key: value"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_mistake_in_a_rule_is_named_with_its_file(tmp_path, rule, message):
    (tmp_path / "mine.yaml").write_text(rule, encoding="utf-8")
    with pytest.raises(cl.CorpusError, match=f"mine.yaml.*{message}"):
        read_rule(tmp_path / "mine.yaml")


def test_a_rule_pasted_from_a_page_or_a_word_processor():
    clean = ARCHIVE + "text: '#story p'\n"
    pasted = "```yaml\n" + clean.replace(": ", ":\xa0").replace("'#story p'", "“div.story”") + "```"
    assert parse_rule(pasted).layouts == parse_rule(clean.replace("#story p", "div.story")).layouts


def test_wrong_sites_and_dates_are_named(site):
    for arguments, message in [
        (("lentа.ru",), "Did you mean 'lenta.ru'"),
        (("mine.yaml",), "no file"),
        ((site.rule,), "Give `start`"),
        ((site.rule, 2020, 2019), "after end"),
        ((site.rule, 2999), "future"),
    ]:
        with pytest.raises(cl.CorpusError, match=message):
            cl.harvest(site.corpus, *arguments, proxy=site.web.address)


def test_every_shipped_rule_says_what_it_was_checked_on():
    table = cl.sites().set_index("site")
    assert {"lenta.ru", "interfax.ru", "vesti.ru", "fontanka.ru"} < set(table.index) and all(table["checked"])


@pytest.mark.parametrize(
    ("name", "page", "articles", "further"),
    [
        (
            "lenta.ru",
            """<ul class=archive-page__container><a href=/news/2019/03/05/a/></a>
            <a href=/news/2019/03/05/page/2/></a></ul><a href=/news/2026/01/01/b/></a>""",
            "https://lenta.ru/news/2019/03/05/a/",
            "https://lenta.ru/news/2019/03/05/page/2/",
        ),
        (
            "interfax.ru",
            """<div class=an><a href=/world/832683></a><a href=https://www.sport-interfax.ru/832684></a></div>
            <div class=pages><a href=/news/2019/03/05/all/page_2></a></div>""",
            "https://www.interfax.ru/world/832683 https://www.sport-interfax.ru/832684",
            "https://www.interfax.ru/news/2019/03/05/all/page_2",
        ),
        (
            "fontanka.ru",
            """<a href=/2019/03/05/077/></a><a href=/2019/03/05/077/all.comments.html></a>
            <a href=/2026/01/01/123/></a><a href=https://other.test/2019/03/05/1/></a>""",
            "https://www.fontanka.ru/2019/03/05/077/",
            "",
        ),
    ],
    ids=["lenta", "interfax", "fontanka"],
)
def test_shipped_rules_on_archives_as_scrapers_describe_them(name, page, articles, further):
    rule = read_rule(SHIPPED / f"{name}.yaml")
    pager = Pager(rule, rule.addresses[0], "2019-03-05")
    url = pager.waiting.popleft()
    assert pager.read(url, Response(url, {}, page.encode())) == articles.split()
    assert list(pager.waiting) == further.split()


def test_vestis_rule_takes_each_form_of_its_addresses():
    rule = read_rule(SHIPPED / "vesti.ru.yaml")
    paths = [
        "/ns/sinoptik-obeshchaet-teplo",
        "/article/4242",
        "/doc.html?id=7",
        "/ns/",
        "/ns/img/1.jpg",
        "/tv",
    ]
    pager = Pager(rule, rule.addresses[0])
    listed = Response(pager.first, {}, json.dumps({"data": [{"url": path} for path in paths]}).encode())
    assert pager.read(pager.first, listed) == [f"https://www.vesti.ru{path}" for path in paths[:3]]


@pytest.mark.parametrize("name", ["lenta", "vesti"])
def test_shipped_rules_on_saved_pages(shared_data, name):
    folder, rule = shared_data / "pages" / name, read_rule(SHIPPED / f"{name}.ru.yaml")
    for truth in map(json.loads, (folder / "truth.jsonl").read_text(encoding="utf-8").splitlines()):
        body = gzip.decompress((folder / f"{truth['id']}.html.gz").read_bytes())
        response = Response(truth["url"], {"content-type": "text/html; charset=utf-8"}, body)
        content = read_article(response, Listing(rule, [truth["date"]]), "ru")
        text = "".join(content.text.split())
        assert content.extra["layout"] == "old" and content.title.split() == truth["title"].split()
        # The pages of 2009 show the day after the one in their address, which is their label.
        assert content.extra["date_check"] in ("agrees", "a day apart", "no archive") and content.time
        assert 0 <= (content.date - dt.date.fromisoformat(truth["date"])).days <= ("2009" in truth["id"])
        assert text == "".join(truth.get("text", text).split())
        assert all("".join(part.split()) in text for part in truth.get("with", []))
        assert not any("".join(part.split()) in text for part in truth.get("without", []))
