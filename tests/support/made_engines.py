"""Stand-ins for SearXNG, as pages of the loopback web."""

import json
from urllib.parse import parse_qs, urlsplit

from loopback import reply


def fields(url):
    return {name: values[-1] for name, values in parse_qs(urlsplit(url).query).items()}


def as_json(data, status=200):
    return reply(json.dumps(data), status, content_type="application/json")


def page_of(urls, down=()):
    return as_json(
        {"results": [{"url": url} for url in urls], "unresponsive_engines": [[e, "CAPTCHA"] for e in down]}
    )


def searxng(total=25, size=10, down=()):
    def answer(request):
        asked = fields(request.url)
        numbers = range(total)[(int(asked["pageno"]) - 1) * size :][:size]
        return page_of([f"http://a.test/{asked['q'].split()[0]}/{number}" for number in numbers], down)

    return answer


class DuckDuckGo:
    """As in SearXNG's engines/duckduckgo.py: a later page needs the token that an earlier one brought."""

    def __init__(self, blocked_after=1000):
        self.tokens, self.left = set(), blocked_after

    def __call__(self, request):
        asked = fields(request.url)
        query, page, self.left = asked["q"], int(asked["pageno"]), self.left - 1
        if self.left < 0 or (page > 1 and query not in self.tokens):
            return page_of([], ["duckduckgo"])
        total = int(query.split()[0])
        self.tokens |= {query} if total > 10 * page else set()
        return searxng(total)
