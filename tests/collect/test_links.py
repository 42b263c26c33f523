import pytest

from corpuslab.collect.links import read_page
from corpuslab.store.web.warc import Response

A = "http://a.test"


@pytest.mark.parametrize(
    ("encoding", "href", "sent"),  # by the WHATWG's URL standard, where a path is always UTF-8
    [
        ("windows-1251", "/я?q=мир", "/%D1%8F?q=%EC%E8%F0"),
        ("iso-8859-1", "?q=citt&agrave;&amp;p=%C3%A0", "/?q=citt%E0&p=%C3%A0"),
        ("iso-8859-1", "?q=&euro;&#1103;", "/?q=%80%26%231103%3B"),
        ("iso-8859-2", "?q=łódź", "/?q=%B3%F3d%BC"),
        ("utf-8", "?q=à", "/?q=%C3%A0"),
        ("utf-16", "?q=à", "/?q=%C3%A0"),
    ],
)
def test_a_query_is_sent_in_its_pages_encoding(encoding, href, sent):
    body = f'<html><base href="/"><a href="{href}">x</a>'.encode(encoding)
    page = read_page(Response(f"{A}/page", {"content-type": f"text/html; charset={encoding}"}, body))
    assert list(page.links) == [A + sent]
