"""A corpus written out for other tools. A new format needs one entry in WRITERS."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import orjson
import polars as pl

from corpuslab.errors import CorpusError
from corpuslab.formats import doc_file
from corpuslab.formats.conllu.write import write_conllu, write_pawac_conll, write_vertical
from corpuslab.formats.detect import suffix_of
from corpuslab.formats.documents import with_written_dates
from corpuslab.formats.outputs import Batches, open_output
from corpuslab.formats.tables.cells import tag_list
from corpuslab.formats.tables.write import require_fit, write_batches, write_workbook
from corpuslab.parallel import progress
from corpuslab.stages.originals import safe_name
from corpuslab.stages.recipe import write_recipe
from corpuslab.store.logins import keys_hidden
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import require_choice, require_flags

NEWSRU_FIELDS = ("url", "date", "time", "category", "subcategory", "tags", "author", "title")


def _pawac(corpus: StoredCorpus, batches: Batches, path: Path) -> None:
    with open_output(path) as file:
        for batch in batches(["url", "name", "text"]):
            tags = doc_file.opening_tags(batch.select("url", "name"))
            file.write("".join(map(doc_file.doc_element, tags, batch["text"])).encode())


def _jsonl(corpus: StoredCorpus, batches: Batches, path: Path) -> None:
    with open_output(path) as file:
        for batch in map(with_written_dates, batches(None)):
            known = [
                pl.col(name).fill_null([]) if name == "tags" else pl.col(name).cast(pl.String).fill_null("")
                for name in NEWSRU_FIELDS
            ]
            metadata = pl.struct(*known, pl.exclude(*NEWSRU_FIELDS, "text")).alias("metadata")
            file.write(batch.select(metadata, "text").write_ndjson().encode())


def _flat(batches: Batches) -> Iterator[pl.DataFrame]:
    for batch in map(with_written_dates, batches(None)):
        yield batch.with_columns(tags=pl.Series(map(_tags_cell, batch["tags"].to_list()), dtype=pl.String))


def _csv(corpus: StoredCorpus, batches: Batches, path: Path) -> None:
    write_batches(_flat(batches), path)


def _xlsx(corpus: StoredCorpus, batches: Batches, path: Path) -> None:
    parts = []
    for batch in _flat(batches):
        require_fit(batch, len(corpus))
        parts.append(batch)
    write_workbook(pl.concat(parts, how="vertical_relaxed"), path)


def _tags_cell(tags: list[str] | None) -> str | None:
    plain = "; ".join(tags or [])
    return (plain or None) if tag_list(plain) == (tags or []) else orjson.dumps(tags).decode()


def _parquet(corpus: StoredCorpus, batches: Batches, path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    with open_output(path) as file:
        tables = (batch.to_arrow(compat_level=pl.CompatLevel.oldest()) for batch in batches(None))
        first = next(tables)
        with ParquetWriter(file, first.schema, compression="zstd") as writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(table)


def _txt(corpus: StoredCorpus, batches: Batches, path: Path) -> None:
    path.mkdir(parents=True, exist_ok=True)
    earlier = set(path.glob("*d" + "[0-9a-f]" * 16 + ".txt"))
    for batch in map(with_written_dates, batches(None)):
        for id, date, title, name, text in batch.select("id", "date", "title", "name", "text").rows():
            file = path / f"{safe_name(date and str(date), title or Path(name).stem, tag=id)}.txt"
            file.write_bytes((text or title or "").encode())
            earlier.discard(file)
    for file in earlier:  # of an earlier export: a concordancer would count them in
        file.unlink()


WRITERS: dict[str, Callable[[StoredCorpus, Batches, Path], None]] = {
    "pawac": _pawac,
    "pawac-conll": write_pawac_conll,
    "conllu": write_conllu,
    "vertical": write_vertical,
    "jsonl": _jsonl,
    "csv": _csv,
    "xlsx": _xlsx,
    "parquet": _parquet,
    "txt": _txt,
    "recipe": write_recipe,
}


def _masker(corpus: StoredCorpus) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """What hides the personal data in a batch. Whole columns are judged once, so that all batches agree."""
    from corpuslab.language import personal

    metadata = corpus.whole().table([name for name in corpus.columns if name not in ("id", "text")])
    codes = [column.name for column in metadata if personal.holds_codes(column)]

    def masked(column: pl.Series) -> pl.Series:
        if column.name == "tags":
            return personal.mask(column.list.join("\n")).replace("", None).str.split("\n").fill_null([])
        if column.name in codes:
            column = column.cast(pl.String).str.replace_all(
                r"[0-9][0-9 .-]{6,}", personal.MASKS[personal.TAX_CODE]
            )
        return column if column.name == "id" else personal.mask(column)

    return lambda batch: batch.with_columns(map(masked, batch))


def usual_suffix(format: str) -> str:
    return {"pawac": ".txt", "pawac-conll": ".conll", "vertical": ".vert", "txt": ""}.get(
        format, f".{format}"
    )


def export(
    corpus: StoredCorpus, path: str | os.PathLike[str], format: str | None = None, *, mask: bool = False
) -> Path:
    """Writes a corpus or a view for another tool or person, and returns the path.

    The formats are `jsonl`, `csv`, `xlsx` and `parquet` (text and metadata), `txt` (a folder with a file for
    each document), `pawac`, and with tokens and tags `conllu`, `vertical` and `pawac-conll`. `format` may be
    left out where the name ends in it. A further `.gz`, `.bz2` or `.xz` compresses the file. `mask` hides tax
    codes, IBANs and e-mail addresses, in text and metadata. A `recipe` holds no text, and `cl.rebuild` makes
    the corpus again from it.

    >>> path = cl.export(news, "news.jsonl.gz", mask=True)
    """
    target = Path(path).expanduser()
    chosen = str(format or suffix_of(target.name).removeprefix(".")).lower()
    if format is None and (chosen not in WRITERS or chosen == "txt"):
        raise CorpusError(
            f"Say which format to write, as in format='pawac'. There are: {', '.join(WRITERS)}."
        )
    require_choice("format", chosen, WRITERS)
    require_flags(mask=mask)
    if target.exists() and target.is_dir() != (chosen == "txt"):
        wanted = "a folder, with a file for each document" if chosen == "txt" else "one file"
        raise CorpusError(
            f"The format {chosen!r} writes {wanted}, which {target} is not. Choose another name."
        )

    if mask and chosen in ("pawac-conll", "conllu", "vertical"):
        raise CorpusError(
            f"Masking changes the tokens, so {chosen!r} cannot be masked. Export to 'jsonl' with mask=True, "
            "ingest that into a new corpus, and annotate and export it."
        )

    if mask and chosen == "recipe":
        raise CorpusError("A recipe holds no text to mask, and a masked text could never be found again.")

    masked = _masker(corpus) if mask else None

    def batches(columns: list[str] | None) -> Iterator[pl.DataFrame]:
        with progress("Exporting", len(corpus), "documents") as bar:
            for batch in corpus.batches(columns or [name for name in corpus.columns if name != "characters"]):
                yield keys_hidden(masked(batch) if masked else batch, "url")
                bar.update(batch.height)

    try:
        WRITERS[chosen](corpus, batches, target)
    except OSError as error:
        advice = " Is it open in another program?" if isinstance(error, PermissionError) else ""
        raise CorpusError(f"{target} cannot be written ({error.strerror}).{advice}") from error
    return target
