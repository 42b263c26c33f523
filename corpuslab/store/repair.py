"""Giving up damaged shards, so that their documents can be made again from the responses and files."""

import numpy as np

from corpuslab.errors import CorpusError
from corpuslab.store.folder import Folder
from corpuslab.store.shards import list_shards

IN_SHARD = "document IN (SELECT id FROM documents WHERE shard = ?)"


def drop_damaged(folder: Folder) -> int:
    """Returns how many documents were given up. The damaged files stay where they are."""
    lost = 0
    with folder.writing():
        for shard in list_shards(folder):
            try:
                shard.read(shard.columns, np.arange(shard.size))
            except CorpusError:
                lost += _drop(folder, shard.number)
    return lost


def _drop(folder: Folder, number: int) -> int:
    with folder.transaction() as database:
        reopen = "UPDATE ledger SET status = 'pending', reason = 'its shard was damaged', document = NULL"
        database.execute(f"{reopen} WHERE digest IS NOT NULL AND {IN_SHARD}", [number])
        # The shard alone knew which tables its records came from, so all are to be read again.
        database.execute(
            "UPDATE ledger SET digest = '' WHERE stage = 'ingest' AND status = 'done' AND document IS NULL"
        )
        database.execute("UPDATE shards SET rows = 0 WHERE number = ?", [number])  # its number is not reused
        folder.advance_revision()
        return database.execute("DELETE FROM documents WHERE shard = ?", [number]).rowcount
