"""Pages from another crawler's WARC file, taken into the corpus as if downloaded."""

from collections.abc import Iterator
from typing import IO, Any

from corpuslab.errors import Refused
from corpuslab.formats import detect
from corpuslab.formats.codings import unpacked
from corpuslab.store import ledger
from corpuslab.store.folder import Folder
from corpuslab.store.ids import clean_url
from corpuslab.store.ledger import Entry
from corpuslab.store.web import conversions, downloads
from corpuslab.store.web.warc import RawWriter, Response, pack, response_with


def take_responses(
    folder: Folder, stream: IO[bytes], source: int, *, claim_all: bool
) -> tuple[dict[str, str | None], list[Refused]]:
    """Stores the pages that are new. Returns each URL with its digest, and any damage that ended the file.

    The pages become the `source`'s, and so leave with it. Downloaded ones do not, unless `claim_all`.
    """
    pages: dict[str, str | None] = {}
    with RawWriter(folder) as raw:
        try:
            with detect.unpacking():
                for url, record in _pages(stream):
                    is_claimed = claim_all or not conversions.is_own_download(folder, url)
                    with folder.transaction():
                        pages[url] = _take(folder, raw, url, record) or pages.get(url)
                        conversions.claim(folder, [url] if is_claimed else [], source)
        except Refused as damage:
            if not pages:
                raise
            return pages, [damage]
    return pages, []


def _pages(stream: IO[bytes]) -> Iterator[tuple[str, Any]]:
    from warcio.archiveiterator import WARCIterator
    from warcio.exceptions import ArchiveLoadFailed

    try:
        for record in WARCIterator(stream):
            target = (record.rec_headers.get_header("WARC-Target-URI") or "").strip("<>")
            # Nutch writes `resource` records. Heritrix writes responses for DNS look-ups too.
            if record.rec_type in ("response", "resource") and target.lower().startswith(("http:", "https:")):
                try:
                    yield clean_url(target), record
                except Refused:
                    yield target, None
    except ArchiveLoadFailed as error:
        raise Refused("truncated or damaged file", str(error).strip()[:200]) from error


def _take(folder: Folder, raw: RawWriter, url: str, record: Any) -> str | None:
    try:
        packed = pack(_response(url, record))
    except Refused as refusal:
        if not downloads.known(folder, url).has_response:
            status = "dropped" if refusal.reason in ("redirect", "not a page") else "failed"
            ledger.record(folder, [Entry(url, "download", status, refusal.reason, refusal.detail or None)])
        return None
    if not response_with(folder, url, packed.digest):
        downloads.keep(raw, Entry(url, "download", "done"), packed)
    return packed.digest


def _response(url: str, record: Any) -> Response:
    from warcio.bufferedreaders import ChunkedDataReader

    if record is None:
        raise Refused("not a web address")
    if url.endswith("/robots.txt"):
        raise Refused("not a page")
    headers = {"content-type": record.content_type or ""}
    if record.http_headers:
        status = record.http_headers.get_statuscode()
        headers = {name.lower(): value for name, value in record.http_headers.headers}
        if status != "200":
            moved = status.startswith("3") and "location" in headers
            raise Refused("redirect", headers["location"]) if moved else Refused(f"HTTP {status}")
    if cut := record.rec_headers.get_header("WARC-Truncated"):
        raise Refused("cut short by the crawler", cut)
    is_chunked = "chunked" in headers.get("transfer-encoding", "").lower()
    body = detect.read_whole(ChunkedDataReader(record.raw_stream) if is_chunked else record.raw_stream)
    record.raw_stream.read()
    if record.raw_stream.limit:
        raise Refused("truncated or damaged file")
    body = unpacked(body, headers.get("content-encoding", ""), detect.MAX_FILE_BYTES)
    detect.require_size(len(body))
    return Response(url, headers, body)
