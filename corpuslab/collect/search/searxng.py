"""SearXNG, which passes a query on to other engines and says little of what they made of it."""

import re
import warnings
from contextlib import suppress
from typing import Any

from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.search.engines import Batch, Doubtful, Engine, json_of, urls_in
from corpuslab.errors import CorpusError, Refused, unknown
from corpuslab.validate import as_list

DUCK = "duckduckgo"
TIME_RANGES = ("day", "week", "month", "year")
SAFESEARCH = {"0": 0, "1": 1, "2": 2, "false": 0, "true": 1, "off": 0, "none": 0, "moderate": 1, "strict": 2}


class SearXNG(Engine):
    name = "searxng"
    home = "http://localhost:8888"
    known_options = ("engines", "categories", "time_range", "safesearch")
    spared: frozenset[str] = frozenset()  # the engines that were down when others last gave hits
    offered: list[dict[str, Any]] | None = None  # its engines, once asked for; none if it does not tell

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.engines, self.categories = self._names("engines"), self._names("categories")
        self.time_range = ",".join(self._names("time_range"))
        if self.time_range not in ("", *TIME_RANGES):
            raise unknown("time_range", self.time_range, TIME_RANGES)
        safety = ",".join(self._names("safesearch"))
        if safety not in ("", *SAFESEARCH):
            raise CorpusError(f"safesearch must be 0 (off), 1 (moderate) or 2 (strict), not {safety!r}.")
        self.fields = {
            "engines": ",".join(self.engines) or None,
            "categories": ",".join(self.categories) or None,
            "time_range": self.time_range or None,
            "safesearch": SAFESEARCH.get(safety),
        }

    def _names(self, option: str) -> list[str]:
        given = self.options.get(option)
        written = "" if given is None else ",".join(map(str, as_list(given)))
        return [name.strip() for name in written.lower().split(",") if name.strip()]

    def ask(self, fetcher: Fetcher, query: str, cursor: Any) -> Batch:
        if self.offered is None and (self.engines or self.categories or self.time_range):
            self.chosen(fetcher)
        page, down_before, *ran_out = cursor or (1, [])
        hits, down = self.page(fetcher, query, page)
        # DuckDuckGo's page 1 brings a token for the next, if there is one. Without it SearXNG reports a
        # CAPTCHA, in the very words of a real block; but a real block bars page 1 too.
        may_be_end = page > 1 and down.get(DUCK) == "CAPTCHA" and DUCK not in down_before
        if may_be_end and not ran_out and DUCK not in self.page(fetcher, query, 1)[1]:
            hits, down = self.page(fetcher, query, page)  # the token may only have expired
            ran_out = [DUCK]
        if may_be_end and ran_out and down.get(DUCK) == "CAPTCHA":
            del down[DUCK]
        elif DUCK not in down:
            is_short = sum(DUCK in _engines_of(hit, DUCK) for hit in hits) < self.page_size
            ran_out = [DUCK] if is_short else []
        # An engine that was already down while others gave hits says nothing about where those hits end.
        newly = ", ".join(f"{name}: {why}" for name, why in down.items() if name not in down_before)
        if hits:
            self.spared = frozenset(down)
        doubt = (Doubtful if down.keys() <= self.spared else Refused)("engines did not answer", newly)
        return Batch(urls_in(hits, "url"), (page + 1, sorted(down), *ran_out), doubt if newly else None)

    def page(self, fetcher: Fetcher, query: str, number: int) -> tuple[list[Any], dict[str, str]]:
        """The hits, and the engines that did not answer, each with its reason in English."""
        # SearXNG takes a word that begins with one of these for a command, even inside a phrase.
        words = re.sub(r"(?<!\S)[!:<?]+", "", self.with_filetype(query))
        asked = {"q": words, "format": "json", "pageno": number, "language": self.language, "locale": "en"}
        reply = self.request(fetcher, f"{self.endpoint}/search", params=asked | self.fields)
        if reply.status in (401, 403):
            raise CorpusError(
                f"SearXNG at {self.shown} refuses to answer in JSON (HTTP {reply.status}). "
                "Add `json` to `search.formats` in its settings.yml; public instances seldom allow it."
            )
        if reply.status == 429:
            raise CorpusError(
                f"SearXNG at {self.shown} is limiting our requests (HTTP 429). "
                "Use an instance of your own, with `server.limiter: false`."
            )
        data = json_of(reply)
        urls_in(hits := data.get("results"), "url")
        answered = {name for hit in hits for name in _engines_of(hit)}
        if self.engines and not self.categories and (others := answered - set(self.engines)):
            raise CorpusError(
                f"SearXNG at {self.shown} asked {min(others)} in place of {', '.join(self.engines)}. "
                "Check the spelling of `engines`, and that its settings.yml does not lock the categories."
            )
        down = {str(one[0]): one[-1] for one in map(as_list, data.get("unresponsive_engines") or []) if one}
        if self.time_range and not (self.offered or hits or down or number > 1):
            raise Doubtful("no hits", "and the instance does not say whether its engines take a time_range")
        return hits, down

    def chosen(self, fetcher: Fetcher) -> list[dict[str, Any]]:
        """The engines that will be asked. SearXNG itself ignores an unknown name or an option they lack."""
        self.offered = []
        with suppress(Refused):  # then the search itself shows what is wrong
            listed = as_list(json_of(self.request(fetcher, f"{self.endpoint}/config")).get("engines") or [])
            self.offered = [one for one in listed if isinstance(one, dict) and "name" in one]
        if not self.offered:
            return []
        names = [one["name"] for one in self.offered]
        categories = sorted({name for one in self.offered for name in one.get("categories", [])})
        for kind, given, known in ("engine", self.engines, names), ("category", self.categories, categories):
            for name in sorted(set(given) - set(known)):
                raise unknown(f"SearXNG {kind}", name, known)
        wanted = set(self.categories or ([] if self.engines else ["general"]))
        chosen = [
            one
            for one in self.offered
            if one["name"] in self.engines or (one.get("enabled") and wanted & set(one.get("categories", [])))
        ]
        if not chosen:
            raise CorpusError(
                f"SearXNG has no engine turned on for {', '.join(wanted)}. Name some in `engines`."
            )
        skipped = [one["name"] for one in chosen if self.time_range and not one.get("time_range_support")]
        if len(skipped) == len(chosen):
            raise CorpusError(
                f"SearXNG cannot put a time_range to {', '.join(skipped)}, so it would find nothing. "
                "Leave time_range out, or choose other `engines`."
            )
        if named := [name for name in skipped if name in self.engines]:
            warnings.warn(f"With a time_range, SearXNG leaves out {', '.join(named)}.", stacklevel=2)
        return [one for one in chosen if one["name"] not in skipped]


def _engines_of(hit: Any, *otherwise: str) -> list[str]:
    return list(map(str, as_list((isinstance(hit, dict) and hit.get("engines")) or list(otherwise))))
