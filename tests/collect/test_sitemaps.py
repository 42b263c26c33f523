import datetime as dt
import gzip

import pytest
from loopback import Web

import corpuslab as cl
from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.sitemaps import MAX_BYTES, Listed, looks_like_listing, read_listing, sitemaps_of, walk
from corpuslab.errors import Refused
from corpuslab.store.ids import clean_url

A = "http://a.test"
DAY = dt.date(2026, 5, 1)
NEWS = f"""\ufeff
<?xml version="1.0"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:n="n" xmlns:image="i"><url>
<image:image><image:loc>{A}/x.jpg</image:loc></image:image>
<loc> {A}/1?a=1&b=2 </loc><lastmod>2026-09-09</lastmod>
<n:news><n:publication_date>2026-05-01T00:30+03:00</n:publication_date><n:title>Po</n:title></n:news></url></urlset>"""
RSS = f"""<rss><channel><link>{A}/</link><image><url>{A}/logo</url></image><item><title>Po</title>
<guid><![CDATA[{A}/1?a=1&b=2]]></guid><pubDate>Fri, 01 May 2026 23:30:00 -0500</pubDate>
</item><item><title>cut"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>Po</title><link rel="edit" href="/edit"/>
<link href="/1?a=1&amp;b=2"/><updated>2026-09-09T00:00:00Z</updated>
<published>2026-05-01T00:00:00Z</published></entry></feed>"""


@pytest.mark.parametrize("text", [NEWS, RSS, ATOM])
@pytest.mark.parametrize("packed", [bytes, gzip.compress])
def test_each_kind_of_listing(text, packed):
    assert read_listing(packed(text.encode()), f"{A}/list").pages == [Listed(f"{A}/1?a=1&b=2", DAY, "Po")]


def test_what_is_refused(tmp_path):
    with pytest.raises(Refused, match="not a sitemap"):
        read_listing(b"<html><body>Not found<feed>", A)
    with pytest.raises(Refused, match="too large"):
        read_listing(gzip.compress(b"<urlset>" + bytes(MAX_BYTES), 1), A)
    (tmp_path / "local").write_text("LOCAL", encoding="utf-8")
    entity = f'<!DOCTYPE u [<!ENTITY e SYSTEM "{(tmp_path / "local").as_uri()}">]>'
    xml = f"{entity}<urlset><url><loc>{A}/&e;</loc></url></urlset>"
    assert "LOCAL" not in str(read_listing(xml.encode(), A))


def test_walking_an_index():
    files = "".join(
        f"<sitemap><loc>{A}/{name}</loc></sitemap>" for name in ("sitemap.xml", "text", "lost", "unwanted")
    )
    lost = []
    pages = {f"{A}/sitemap.xml": f"<sitemapindex>{files}</sitemapindex>", f"{A}/text": f"{A}/1\r\n{A}/2\n"}
    with Web(pages) as web, Fetcher(delay=0, proxy=web.address) as fetcher:
        listed = walk(
            fetcher,
            sitemaps_of(fetcher, f"{A}/"),
            wanted=lambda file: "unwanted" not in file.url,
            on_failure=lambda url, problem: lost.append((url, problem.reason)),
        )
        assert [entry.url for entry in listed] == [f"{A}/1", f"{A}/2"]
    assert lost == [(f"{A}/lost", "HTTP 404")]


def both_readers(data, tmp_path):
    """The addresses in a feed, as the crawler reads them and as `ingest` does."""
    (tmp_path / "feed.xml").write_bytes(data)
    corpus = cl.Corpus(tmp_path / "corpus", language="it")
    cl.ingest(corpus, tmp_path / "feed.xml")
    return [page.url for page in read_listing(data, f"{A}/feed").pages], list(corpus.documents()["url"])


@pytest.mark.parametrize("fault", ["citt&agrave;", "R&S", "&unknown;", "a\x0bb", "a < b", "&#0;", "<br>"])
def test_a_fault_in_a_title_leaves_later_addresses_whole(fault, tmp_path):
    urls = [f"{A}/?a=1&copy={number}&para=2" for number in range(3)]
    links = [urls[0].replace("&", "&amp;"), urls[1], f"<![CDATA[{urls[2]}]]>"]
    items = "".join(
        f"<item><title>Atto {number}: {fault}</title><link>{link}</link></item>"
        for number, link in enumerate(links)
    )
    assert both_readers(f"<rss><channel>{items}</channel></rss>".encode(), tmp_path) == (urls, urls)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "iso-8859-1"])
def test_xml_base_and_encodings(encoding, tmp_path):
    feed = f"""<?xml version="1.0" encoding="{encoding[:6] if "16" in encoding else encoding}"?>
    <feed xmlns="http://www.w3.org/2005/Atom" xml:base="http://b.test/news/">
    <entry xml:base="2026/"><title>Città</title><link href="città"/></entry>
    <entry><title>Po</title><link xml:base="../old/" href="po"/></entry></feed>""".encode(encoding)
    urls = ["http://b.test/news/2026/citt%C3%A0", "http://b.test/old/po"]
    crawled, ingested = both_readers(feed, tmp_path)
    assert crawled == list(map(clean_url, ingested)) == urls
    assert looks_like_listing(feed)
