"""Converting files and responses in other processes, which may die. It imports little, so they start fast."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from email.message import Message
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from corpuslab.errors import OUT_OF_MEMORY, CorpusError, Refused
from corpuslab.formats import detect, read
from corpuslab.formats.content import Content
from corpuslab.formats.site_rules import Listing
from corpuslab.formats.watchdog import watched
from corpuslab.memory import is_lack_of_memory
from corpuslab.parallel import Workers, map_jobs, progress
from corpuslab.store.web.warc import Location, Response, read_response

CRASHED = "converter crashed or hung"
WAITING, NO_MEMORY = "waiting for OCR", "waiting for more memory"
TIME_LIMIT = 60
JOB_FILES, JOB_BYTES = 32, 200_000  # small files travel to a worker together


@dataclass
class Settings:
    language: str
    ocr: bool = True
    time_limit: float = TIME_LIMIT  # seconds for a file, or for one page of a PDF


@dataclass
class Item:
    """A file or a response that is to become a document."""

    tag: Any  # whatever the caller knows it by. It does not travel.
    size: int
    data: bytes | Path | Location | None  # None where there is nothing to do, as for bytes met before
    name: str = ""
    listing: Listing | None = None  # for a harvested article
    encoding: str | None = None


@dataclass
class Converted:
    name: str
    outcome: Content | Refused | CorpusError | None  # None for an item with no data
    size: int = 0  # of the file or the response's body, in bytes

    @property
    def fate(self) -> tuple[str, str | None, str | None]:
        """`status, reason, detail`, for the ledger."""
        if isinstance(self.outcome, Refused):
            status = "pending" if self.outcome.reason == NO_MEMORY else "failed"
            return status, self.outcome.reason, self.outcome.detail or None
        if isinstance(self.outcome, CorpusError):  # nothing is wrong with the file, so a rerun takes it up
            return "pending", WAITING, str(self.outcome)
        return "done", None, None


def converter_names(ocr: bool) -> list[str]:
    """The name of this converter, then of any other whose work need not be redone."""
    return [f"{read.VERSION}"] if ocr else [f"{read.VERSION} without OCR", f"{read.VERSION}"]


def convert_all(
    items: Iterable[Item], settings: Settings, workers: Workers, total: int | None = None
) -> Iterator[tuple[Any, Converted]]:
    """Each item's tag, and what came of it, in order."""
    tags: deque[Any] = deque()
    work = partial(_convert_job, settings)

    def jobs() -> Iterator[list[Item]]:
        job: list[Item] = []
        for item in items:
            if job and (len(job) == JOB_FILES or sum(one.size for one in [*job, item]) > JOB_BYTES):
                yield job
                job = []
            tags.append(item.tag)
            job.append(replace(item, tag=None))
        if job:
            yield job

    def find_fatal(job: list[Item]) -> list[Converted]:
        if len(job) == 1:
            advice = f"a time_limit above {TIME_LIMIT} tries it again"
            return [Converted(job[0].name, Refused(CRASHED, advice))]
        return [
            one for (one,) in map_jobs(work, [[item] for item in job], workers=workers, if_fatal=find_fatal)
        ]

    with progress("Converting", total, "files") as bar:
        for results in map_jobs(work, jobs(), workers=workers, if_fatal=find_fatal, ahead=24):
            bar.update(len(results))
            yield from ((tags.popleft(), converted) for converted in results)


def _convert_job(settings: Settings, items: list[Item]) -> list[Converted]:
    return [Converted("", None) if item.data is None else _convert(settings, item) for item in items]


def _convert(settings: Settings, item: Item) -> Converted:
    name = item.name
    try:
        with watched(settings.time_limit):
            if isinstance(item.data, Location):
                response = read_response(item.data)
                name = file_name(response)
                return Converted(
                    name, _read_response(settings, response, name, item.listing), len(response.body)
                )
            with detect.unpacking():
                data = item.data.read_bytes() if isinstance(item.data, Path) else item.data or b""
            content = read.read_bytes(
                data, settings.language, name=name, ocr=settings.ocr, encoding=item.encoding
            )
            return Converted(name, content, len(data))
    except (Refused, CorpusError) as error:
        return Converted(name, error)
    except Exception as error:  # whatever a hostile file does to a parser, it costs that one file
        if is_lack_of_memory(error):
            return Converted(name, Refused(NO_MEMORY, OUT_OF_MEMORY))
        return Converted(name, Refused("converter error", f"{type(error).__name__}: {error}"[:300]))


def _read_response(settings: Settings, response: Response, name: str, listing: Listing | None) -> Content:
    if listing:
        from corpuslab.formats.html.by_rule import read_article

        content = read_article(response, listing, settings.language, ocr=settings.ocr)
    else:
        kind = response.headers.get("content-type")
        content = read.read_bytes(
            response.body, settings.language, name=name, url=response.url, content_type=kind, ocr=settings.ocr
        )
    if response.headers.get("x-practice-text") == "generated":
        content.extra["practice_text"] = True
    return content


def file_name(response: Response) -> str:
    """The name that the server gives a file, else the last step of its address."""
    name = None
    if disposition := response.headers.get("content-disposition"):
        message = Message()
        message["content-disposition"] = disposition
        name = message.get_filename()
    name = name or unquote(urlsplit(response.url).path.rstrip("/").rpartition("/")[2])
    return re.split(r"[/\\]", name)[-1].encode("utf-8", "replace").decode() or "index"
