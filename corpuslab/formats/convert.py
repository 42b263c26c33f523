"""The `convert` stage: raw responses to documents."""

import json
from typing import TYPE_CHECKING

from corpuslab.errors import CorpusError
from corpuslab.formats.conversion import Conversion, converter_names
from corpuslab.formats.converter import Item, Settings
from corpuslab.store import ledger
from corpuslab.store.corpus import StoredCorpus
from corpuslab.store.ids import host_of
from corpuslab.store.raw import Location
from corpuslab.store.shards import ShardWriter

if TYPE_CHECKING:
    import pandas as pd

TO_CONVERT = """
SELECT input, responses.digest, file, offset, length FROM ledger JOIN responses ON responses.number = response
WHERE (stage = 'download' AND status = 'done')
   OR (stage = 'convert' AND (status = 'pending' OR converter NOT IN (SELECT value FROM json_each(?))))
ORDER BY ledger.number
"""


def convert(
    corpus: StoredCorpus, workers: int | None = None, *, ocr: bool = True, time_limit: float = 60
) -> "pd.DataFrame":
    """Turns the downloaded responses into documents, and returns how many met each fate.

    It needs no network, and does only what is new, changed, or was made by an older converter.
    `ocr=False` leaves scans out. A file, or a page of a PDF, gets `time_limit` seconds.
    """
    folder, names = corpus.folder, converter_names(ocr)
    if not folder.value("SELECT count(*) FROM ledger"):
        raise CorpusError(
            f"Nothing has been downloaded into {corpus.path}. Run cl.download, cl.crawl or cl.harvest first; "
            "for files of your own, use cl.ingest."
        )
    tried: set[str] = set()
    with folder.writing():
        # A page that changed can send its former copies back to be converted, hence the loop.
        while rows := [row for row in folder.rows(TO_CONVERT, json.dumps(names)) if row[0] not in tried]:
            tried.update(row[0] for row in rows)
            items = (
                Item(
                    url,
                    host_of(url),
                    digest,
                    length,
                    Location(folder.path / "raw" / file, offset, length),
                    names[0],
                )
                for url, digest, file, offset, length in rows
            )
            with ShardWriter(folder, names[0]) as writer:
                settings = Settings(corpus.language, ocr, time_limit)
                Conversion(writer, "convert", settings, workers).run(items, len(rows))
    return ledger.summary(
        corpus, (row[0] for row in folder.rows("SELECT input FROM ledger WHERE stage = 'convert'"))
    )
