"""A search engine that speaks SearXNG's JSON, over SQLite's full-text search."""

import re
import sqlite3
from urllib.parse import parse_qsl

from corpuslab.practice.pages import NOT_FOUND, Answer, Pages, json_answer

PAGE_SIZE = 10
ABOUT = {"name": "practice", "categories": ["general"], "enabled": True, "time_range_support": False}
VALID = {"pageno": "[1-9][0-9]{0,5}", "safesearch": "[012]", "time_range": "day|week|month|year|"}
QUERY_PART = re.compile(r'(-?)(?:(site|filetype):(\S+)|"([^"]*)"|(\S+))')


class Engine:
    """Ask it from one thread at a time."""

    def __init__(self, pages: Pages) -> None:
        self.pages = {url: page for url, page in pages.items() if page.text}
        self.index = sqlite3.connect(":memory:", check_same_thread=False)
        self.index.execute("CREATE VIRTUAL TABLE pages USING fts5(url UNINDEXED, text)")
        rows = ((url, page.text) for url, page in self.pages.items())
        self.index.executemany("INSERT INTO pages VALUES (?, ?)", rows)

    def answer(self, path: str) -> Answer:
        name, _, query_string = path.partition("?")
        if name != "search":
            return json_answer({"engines": [ABOUT]}) if name == "config" else NOT_FOUND
        asked = {"pageno": "1"} | dict(parse_qsl(query_string))
        if not (query := asked.get("q", "").strip()):
            return json_answer({"error": "No query"}, 400)
        for field, valid in VALID.items():
            if field in asked and not re.fullmatch(valid, asked[field]):
                return json_answer({"error": f"Invalid value for parameter {field}"}, 400)
        found = [] if asked.get("time_range") else self.find(query)  # SearXNG skips such an engine
        results = [
            {"url": url, "title": url, "content": self.pages[url].text[:160], "engines": [ABOUT["name"]]}
            for url in found[(int(asked["pageno"]) - 1) * PAGE_SIZE :][:PAGE_SIZE]
        ]
        return json_answer({"query": query, "results": results, "unresponsive_engines": []})

    def find(self, query: str) -> list[str]:
        """The URLs that have every word and phrase, best first by BM25."""
        parts = QUERY_PART.findall(query)
        wanted, unwanted = (
            [
                '"' + " ".join(words) + '"'
                for minus, _, _, phrase, word in parts
                if minus == sign and (words := re.findall(r"\w+", phrase or word))
            ]
            for sign in ("", "-")
        )
        urls = list(self.pages)
        if wanted:
            match = " NOT ".join([f"({' AND '.join(wanted)})", *unwanted])
            found = self.index.execute("SELECT url FROM pages(?) ORDER BY rank, url", [match]).fetchall()
            urls = [url for (url,) in found]
        for minus, operator, value, _, _ in parts:
            if operator:
                meets = _on_site if operator == "site" else self._has_type
                urls = [url for url in urls if meets(url, value.lower()) != bool(minus)]
        return urls

    def _has_type(self, url: str, ending: str) -> bool:
        endings = url.rpartition("/")[2].replace(".p7m", ".pdf.p7m").split(".")[1:]  # a signed PDF is a PDF
        return ending in endings or self.pages[url].type.endswith(f"/{ending}")


def _on_site(url: str, site: str) -> bool:
    domain, _, folder = site.partition("/")
    _, _, host, path = url.split("/", 3)
    return f".{host}".endswith(f".{domain}") and path.startswith(folder)
