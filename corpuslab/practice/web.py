"""The practice web's server: a proxy that answers for `.example` hosts itself, and forwards nothing."""

import os
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from http import HTTPStatus
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import TYPE_CHECKING

from corpuslab.errors import CorpusError
from corpuslab.practice import archive, encyclopedia, news, towns
from corpuslab.practice.engine import Engine
from corpuslab.practice.pages import NOT_FOUND, Answer, Pages
from corpuslab.practice.pdf import write_pdf
from corpuslab.validate import require_flags, require_number

if TYPE_CHECKING:
    import pandas as pd

Files = str | os.PathLike[str] | None
ROBOTS = Answer(b"User-agent: *\nDisallow: /riservato/\n", "text/plain")
OUTSIDE = Answer(b"The practice web has only http:// addresses that end in .example", "text/plain", 502)
LONGEST_LINE = 65536


class ToGeneratedText(str):
    """The practice web's address when it has no real files. A study tells by it what it is collecting."""


@contextmanager
def practice_web(
    enabled: bool = True, files: Files = None, *, gone: float = 0, changed: float = 0
) -> Iterator[str | None]:
    """Runs a small made-up web on this computer, to try any stage on with no network.

    It gives the address to pass as `proxy`, or None if not `enabled`. With `files`, the town sites hold that
    folder's files in place of generated acts. `gone` and `changed` are the shares of its documents that time
    has since removed or edited; its web archive has them as they were.

    >>> with cl.practice_web() as proxy:
    ...     cl.preview_site("vestnik.example", 2023, 2023, delay=0, proxy=proxy)
    """
    require_flags(practice=enabled)
    require_number("gone", gone, most=1, whole=False)
    require_number("changed", changed, most=1, whole=False)
    if not enabled:
        yield None
        return
    with Server(_folder(files), gone, changed) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            address = f"http://127.0.0.1:{server.server_address[1]}"
            yield address if files else ToGeneratedText(address)
        except CorpusError:
            server.require_own_addresses()
            raise
        finally:
            server.shutdown()
        server.require_own_addresses()


def practice_towns(files: Files = None, among: "pd.DataFrame | None" = None) -> "pd.DataFrame":
    """Lists the practice web's towns, to make queries for.

    The columns are `place, site, population`.

    With `files`, they are the towns that those files name, and their population is unknown.
    Given `among`, a table from `cl.places`, it is that table, with each town's site on the practice web.

    >>> cl.queries(places=cl.practice_towns())
    """
    import pandas as pd

    known = _town_sites(_folder(files))[0]
    if among is None:
        return pd.DataFrame(known, columns=["place", "site", "population"])
    sites = {towns.usual_site(town.name): town.site for town in known}
    return among.assign(site=[sites.get(usual, usual) for usual in map(towns.usual_site, among["place"])])


def _folder(files: Files) -> Path | None:
    if not files:
        return None
    if not Path(files).expanduser().is_dir():
        raise CorpusError(f"The practice web cannot serve {files}: there is no such folder.")
    return Path(files).expanduser().resolve()


@cache
def _generated() -> tuple[list[towns.Town], Pages]:
    return towns.generated_towns(), towns.generated_sites()


def _town_sites(folder: Path | None) -> tuple[list[towns.Town], Pages]:
    if folder is None:
        return _generated()
    from corpuslab.practice.real_files import real_sites

    return real_sites(folder)


class Server(ThreadingTCPServer):
    """Generated sites are built when first asked for, so that starting takes no time."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, folder: Path | None, gone: float = 0, changed: float = 0) -> None:
        self.gone, self.changed, self.archive = gone, changed, archive.Archive(self.site)
        # Real files are read at once: a request would time out while they are.
        self.real = _town_sites(folder)[1] if folder else None
        self.building = threading.Lock()
        self.has_served, self.outside = False, ""
        super().__init__(("127.0.0.1", 0), Handler)

    def require_own_addresses(self) -> None:
        """Someone who asked for real addresses alone did not mean to practise."""
        if self.outside and not self.has_served:
            raise CorpusError(
                f"{self.outside} is not on the practice web. For the real web, set `practice: false` "
                "in the params file or the notebook, or leave out `proxy`."
            )

    @cached_property
    def engine(self) -> Engine:
        # Real files are searched alone, so that no generated text gets into a corpus of them.
        return Engine(self.real or _generated()[1] | encyclopedia.encyclopedia())

    def site(self, host: str) -> Pages:
        """A host's pages as they first were."""
        pages = self._pages_with(host)
        return {url: page for url, page in pages.items() if url.startswith(f"http://{host}/")}

    def _pages_with(self, host: str) -> Pages:
        if host in news.FIRST_DAY:
            return news.news_site(host)
        return encyclopedia.encyclopedia() if host == encyclopedia.SITE else self.real or _generated()[1]

    def page(self, url: str, span: str = "") -> Answer:
        """`span` is the request's Range."""
        host, _, path = url.removeprefix("http://").partition("/")
        if not url.startswith("http://") or not host.endswith(".example"):
            return OUTSIDE
        if path == "robots.txt":
            return ROBOTS
        with self.building:
            if host == "search.example":
                return self.engine.answer(path)
            if host == archive.WAYBACK:
                return self.archive.wayback(path)
            if host == archive.COMMON_CRAWL:
                return self.archive.common_crawl(path, span)
            page = self._pages_with(host).get(url, NOT_FOUND)
        return _aged(url, page, self.gone, self.changed) if self.gone or self.changed else page


def _aged(url: str, page: Answer, gone: float, changed: float) -> Answer:
    """A document as it is today. The same ones go or change on every run."""
    lot = random.Random(url).random()
    if not page.text or page.status != 200 or gone <= lot < 1 - changed:
        return page
    if lot < gone:
        return NOT_FOUND
    if page.type.startswith("text/html"):
        return page._replace(body=page.body.replace(b"</p>", b" (UPD 2026)</p>", 1))
    if page.generated and page.body.startswith(b"%PDF"):
        return page._replace(
            body=write_pdf(f"{page.text}\nTesto rettificato dopo la pubblicazione.", footer="")
        )
    return page


class Handler(StreamRequestHandler):
    """Just enough HTTP/1.1. The server shares a core with the stage that it serves, so it must be light."""

    server: Server
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            while len(request := self.rfile.readline(LONGEST_LINE).decode("latin-1").split()) == 3:
                span = b""
                while line := self.rfile.readline(LONGEST_LINE).strip():
                    span = line[6:].strip() if line[:6].lower() == b"range:" else span
                method, url, _ = request
                page = self.server.page(url, span.decode("latin-1")) if method in ("GET", "HEAD") else OUTSIDE
                if page is OUTSIDE:
                    self.server.outside = url.removeprefix("http://").partition("/")[0].removesuffix(":443")
                else:
                    self.server.has_served = True
                head = (
                    f"HTTP/1.1 {page.status} {HTTPStatus(page.status).phrase}\r\n"
                    f"Content-Type: {page.type}\r\nContent-Length: {len(page.body)}\r\n"
                    + ("X-Practice-Text: generated\r\n" if page.generated else "")
                    + page.headers
                )
                self.wfile.write(f"{head}\r\n".encode() + (b"" if method == "HEAD" else page.body))
                if page is OUTSIDE:
                    return
