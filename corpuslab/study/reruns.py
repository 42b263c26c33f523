"""A rerun keeps the report that it replaces, and says what has changed since."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from corpuslab.errors import CorpusError, counted, listed
from corpuslab.show.paths import START
from corpuslab.show.report import LISTS, PAGE, PDF, TABLES, TEXTS
from corpuslab.study.differences import differences
from corpuslab.study.notebook import file_hash
from corpuslab.study.plan import MANIFEST

EARLIER = "earlier"
Manifest = Mapping[str, Any]


def _hashes(manifest: Manifest) -> dict[str, str]:
    return {name: sha for step in manifest["notebooks"] for name, sha in step["tables"].items()}


def copy_tables(manifest: Manifest, figures: Path, report: Path) -> None:
    """Puts beside a report the tables that its notebooks saved, unless they have been changed since."""
    for name, sha in _hashes(manifest).items():
        if (figures / name).is_file() and file_hash(figures / name) == sha:
            (copy := report / TABLES / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(figures / name, copy)


def _kept(report: Path) -> dict[int, Path]:
    """The earlier reports, by their numbers."""
    numbers = ((one.name.partition("-")[0], one) for one in (report / EARLIER).glob("*-*"))
    return {int(number): one for number, one in numbers if number.isdecimal()}


def _manifest(folder: Path) -> Manifest | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return manifest if {"made", "params", "corpora", "notebooks", "versions"} <= set(manifest) else None
    except (OSError, ValueError, TypeError):
        return None


def keep_earlier(report: Path, figures: Path) -> None:
    """Moves a finished report into `earlier/`, so that a failed run leaves none to be taken for its own."""
    shutil.rmtree(report / "notebooks", ignore_errors=True)
    if (report / PAGE).exists():
        if (manifest := _manifest(report)) and not (report / TABLES).exists():
            copy_tables(manifest, figures, report)
        day = manifest["made"][:10] if manifest else "undated"
        (kept := report / EARLIER / f"{max(_kept(report), default=0) + 1}-{day}").mkdir(parents=True)
        for name in (PDF, TABLES, LISTS, TEXTS, MANIFEST, PAGE):  # a viewer may hold on to the PDF
            if (report / name).exists():
                (report / name).rename(kept / name)
        page = (kept / PAGE).read_bytes()
        (kept / PAGE).write_bytes(page.replace(f'href="{EARLIER}/'.encode(), b'href="../'))
    shutil.rmtree(report / TABLES, ignore_errors=True)
    (report / MANIFEST).unlink(missing_ok=True)


def changes(report: Path, now: Manifest, examples: bool) -> tuple[list[str], str]:
    """Sentences on what differs from the last report, the first a summary; and the way to that report."""
    kept = _kept(report)
    if not kept or not (then := _manifest(last := kept[max(kept)])):
        return [], ""
    old, new = _hashes(then), _hashes(now)
    said = [f"{name} is no longer made." for name in old if name not in new]
    for name in new:
        if name not in old:
            said.append(f"{name} is new.")
        elif old[name] != new[name]:
            try:
                found = differences(last / TABLES / name, report / TABLES / name)
            except (OSError, CorpusError):
                found = ["it has changed"]
            if found:
                said.append(
                    f"{name}: {'; '.join(one if examples else one.partition(' (')[0] for one in found)}."
                )
    tables = f"{len(said):,} of {counted(len(old | new), 'table')} changed" if said else "no table changed"
    summary = f"Since the report of {then['made']}, {_corpus_change(then, now)}, and {tables}."
    return [summary, *_causes(then, now), *said], last.relative_to(report).as_posix()


def _corpus_change(then: Manifest, now: Manifest) -> str:
    if (old := then["corpora"]).keys() != (new := now["corpora"]).keys():
        return "the study has other corpora"
    before, after = (sum(one["documents"] for one in corpora.values()) for corpora in (old, new))
    if before != after:
        return f"the corpus went from {before:,} to {counted(after)}"
    is_same = all(old[name]["fingerprint"] == new[name]["fingerprint"] for name in new)
    return (
        "the corpus is the same"
        if is_same
        else "the corpus has as many documents but other texts or metadata"
    )


def _written(value: Any) -> str:
    """A parameter's value. A file that the study no longer reads loses its folder too."""
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, str):
        return Path(value).name if re.match(START, value) else value
    return json.dumps(value, ensure_ascii=False)


def _causes(then: Manifest, now: Manifest) -> Iterator[str]:
    old, new = then["params"], now["params"]
    for name in old | new:
        if old.get(name) != new.get(name):
            was, has = (_written(one[name])[:300] if name in one else "not set" for one in (old, new))
            yield f"The parameter {name} was {was}, and is {has}."
    for name, checksum in now["inputs"].items():
        if then.get("inputs", {}).get(name, checksum) != checksum:
            yield f"The input {Path(name).name} has changed."
    old, new = then["versions"], now["versions"]
    if moved := [
        f"{name} from {old[name]} to {new[name]}" for name in new if old.get(name, new[name]) != new[name]
    ]:
        yield f"Software has changed: {listed(moved)}."
