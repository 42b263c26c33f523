"""What a search engine is, and the two that search by words: SearXNG and Serper."""

import json
import os
import re
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.http.transport import BadStatus, Reply
from corpuslab.errors import CorpusError, Refused, unknown
from corpuslab.store.ids import clean_url, origin_of
from corpuslab.store.logins import HIDDEN, PLAIN_FOLDER, own_fields, service_secrets

# Pages in these forms are surely not the file type asked for. A script's address may serve anything.
FILE_ENDING = re.compile(r"\.(pdf|s?html?|docx?|xlsx?|pptx?|od[tsp]|rtf|txt|csv|xml|zip|jpe?g|png|gif)$")


class Doubtful(Refused):
    """This query has no sure answer, though the engine as a whole is working."""


class Withheld(Refused):
    """The engine will never answer this query, so it is not asked again."""


class Batch(NamedTuple):
    """The answer to one request."""

    urls: list[str]
    cursor: Any  # JSON that says where to go on; None at the end
    doubt: Refused | None = None  # why bringing nothing new would be a failure, not the end


class Engine:
    """A subclass gives `ask`. It raises `Refused` if one query fails, and `CorpusError` if all would."""

    name: ClassVar[str]
    home: ClassVar[str]  # the default endpoint
    page_size: ClassVar[int] = 10  # for telling the cost beforehand
    usual_results: ClassVar[int] = 300
    least_delay: ClassVar[float] = 0  # what the service at `home` asks for
    marks_end: ClassVar[bool] = False  # otherwise a page with no new URL is the last
    known_options: ClassVar[tuple[str, ...]] = ()
    fetching: ClassVar[dict[str, Any]] = {}  # its defaults for the fetcher

    def __init__(
        self, endpoint: str | None, language: str, filetype: str | None, options: dict[str, Any]
    ) -> None:
        for name in options.keys() - set(self.known_options):
            raise unknown(f"{self.name} option", name, self.known_options)
        self.typed = typed = str(endpoint or os.environ.get(f"{self.name.upper()}_URL") or self.home).strip()
        self.secrets, self.keys = service_secrets(typed), "&".join(own_fields(typed))
        self.endpoint = re.sub(r"/*(?:/search/?)?(?:[?#].*)?$", "", typed, count=1)
        if re.fullmatch(r"[\w.-]+(?::\d+)?", self.endpoint):
            self.endpoint = f"http://{self.endpoint}"
        try:
            self.address = clean_url(self.endpoint).rstrip("/")
        except Refused:
            raise CorpusError(f"endpoint must be a web address, such as {self.home}.") from None
        folders = [one if PLAIN_FOLDER.fullmatch(one) else HIDDEN for one in self.address.split("/")[3:]]
        self.shown = "/".join([origin_of(self.address), *folders])  # fit to keep and to print
        self.filetype = str(filetype).lower().strip(". ") if filetype else None
        if self.filetype and not re.fullmatch("[a-z0-9]{1,8}", self.filetype):
            raise CorpusError(f"filetype must be one ending, such as 'pdf', not {filetype!r}.")
        self.language, self.options = language, options

    @property
    def settings(self) -> str:
        """All that shapes an answer beside the query. A search with other settings is another search."""
        asked = {"endpoint": self.shown, "language": self.language, "filetype": self.filetype}
        return json.dumps(asked | self.options, sort_keys=True, default=str)

    def check(self, query: str) -> None:
        """Stops, before anything is spent, at a query that cannot be asked."""

    def ask(self, fetcher: Fetcher, query: str, cursor: Any) -> Batch:
        """One page of hits; the first if `cursor` is None."""
        raise NotImplementedError

    def request(self, fetcher: Fetcher, url: str, **request: Any) -> Reply:
        """Asks the service, with its keys. An error may quote the request, so they are hidden there."""
        try:
            reply = fetcher.call(url + (self.keys and f"?{self.keys}"), **request)
        except Refused as problem:
            raise Refused(problem.reason, self._hidden(problem.detail)) from None
        if self.secrets and (reply.status != 200 or reply.body.lstrip()[:1] not in b"[{"):
            reply.body = self._hidden(reply.body.decode("utf-8", "replace")).encode()
        return reply

    def _hidden(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, HIDDEN)
        return text

    def with_filetype(self, query: str) -> str:
        is_lacking = self.filetype and not operator("filetype", query)
        return f"{query} filetype:{self.filetype}" if is_lacking else query

    def stray(self, query: str, url: str) -> str | None:
        """Why a hit is not what was asked for, if it is not. Engines are free to ignore operators."""
        host, _, path = url.lower().partition("://")[2].partition("/")
        sites = [site_parts(site) for site in operator("site", query)]
        name = "." + re.sub(r":\d+$", "", host)
        if sites and not any(
            name.endswith(f".{domain}") and path.startswith(folder) for domain, folder in sites
        ):
            return "outside the site"
        wanted = operator("filetype", self.with_filetype(query))
        ending = None if "?" in path else FILE_ENDING.search(path)
        if wanted and ending and not any(one[:3] in ending[1] for one in wanted):
            return "another file type"
        return None


def operator(name: str, query: str) -> list[str]:
    """The values that a query gives an operator such as `site:`, outside its phrases."""
    return re.findall(rf"(?:^|[\s(]){name}:([^\s)]+)", re.sub('"[^"]*"', " ", query.lower()))


def site_parts(site: str) -> tuple[str, str]:
    """The domain and the folder of a `site:` value, spelled as in a clean URL."""
    domain, _, folder = re.sub(r"^(?:https?://)?(?:\*?\.)?", "", site).partition("/")
    with suppress(Refused):
        _, _, domain, folder = clean_url(f"http://{domain}/{folder}").lower().split("/", 3)
    return re.sub(r"^www\.|:\d+$", "", domain), folder.rstrip("*")


def json_of(reply: Reply, kind: type = dict) -> Any:
    """A good reply's JSON. An error, or a page in its place, is `Refused`."""
    if reply.status != 200:
        raise BadStatus(reply.status, message_of(reply))
    try:
        data = json.loads(reply.body)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, kind):
        raise Refused("not a search result", message_of(reply))
    return data


def message_of(reply: Reply) -> str:
    """What the server said, briefly."""
    text = reply.body[:5000].decode("utf-8", "replace")
    said = re.search(r'"(?:message|error)"\s*:\s*"([^"]+)|<title>([^<]+)', text)
    return " ".join((said[1] or said[2] if said else text).split())[:200]


def urls_in(items: Any, key: str) -> list[str]:
    if not isinstance(items, list):
        raise Refused("not a search result", "it has no list of hits")
    return [item[key] for item in items if isinstance(item, dict) and isinstance(item.get(key), str)]


class Serper(Engine):
    name = "serper"
    home = "https://google.serper.dev"
    known_options = ("gl", "tbs", "location")

    def ask(self, fetcher: Fetcher, query: str, cursor: Any) -> Batch:
        if not (key := os.environ.get("SERPER_API_KEY", "").strip()):
            raise CorpusError("Serper needs a key: put it in the environment variable SERPER_API_KEY.")
        page = cursor or 1
        asked = {"q": self.with_filetype(query), "hl": self.language, "page": page, "autocorrect": False}
        reply = self.request(
            fetcher, f"{self.endpoint}/search", headers={"X-API-KEY": key}, json=asked | self.options
        )
        if reply.status == 200:
            data = json_of(reply)
            if "organic" in data or "searchParameters" in data or not data.keys() & {"message", "error"}:
                return Batch(urls_in(data.get("organic", []), "link"), page + 1)
        reply.body = reply.body.replace(key.encode(), b"[key]")
        said = message_of(reply)
        if reply.status in (401, 403):
            raise CorpusError(f"Serper does not accept the key in SERPER_API_KEY: {said}.")
        if reply.status == 402 or re.search("credit|free account", said, re.IGNORECASE):
            raise CorpusError(f"Serper says: {said}. Add credit to the account.")
        raise BadStatus(reply.status, said)
