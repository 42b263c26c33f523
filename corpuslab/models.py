"""Models and OCR data, fetched once from conda-forge into the user's cache."""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from corpuslab.errors import CorpusError
from corpuslab.watching import bar_place

_MOVING = threading.Lock()


def cache_folder() -> Path:
    return Path(os.environ.get("CORPUSLAB_CACHE") or platformdirs.user_cache_dir("corpuslab"))


@contextmanager
def plain_name(path: Path) -> Iterator[str]:
    """A name without accents by which the block can open a model's file or folder.

    On Windows, fastText and Tesseract can open nothing under `C:\\Users\\Niccolò` by its full path.
    """
    if str(path).isascii():
        yield str(path)
    else:
        folder, name = (path, ".") if path.is_dir() else (path.parent, path.name)
        with _MOVING, chdir(folder):  # which moves every thread, so it is done only where it must be
            yield name


def fetch_package(name: str, version: str, *, platform: str = "noarch", licence: str | None = None) -> Path:
    """The folder that holds a conda-forge package's files, downloaded on first use.

    The progress bar names the package's licence, or `licence` where conda-forge's record of it is wrong.
    """
    folder = cache_folder() / f"{name}-{version}"
    if folder.is_dir():
        return folder
    import asyncio

    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            partial = Path(f"{folder}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            try:
                # A notebook already runs an event loop, so ours gets a thread of its own.
                with ThreadPoolExecutor(1) as thread:
                    thread.submit(asyncio.run, _download(name, version, platform, licence, partial)).result()
            except CorpusError:
                raise
            except Exception as error:
                raise CorpusError(
                    f"{name} {version} could not be fetched from conda-forge ({error}). "
                    "It is needed once: connect to the internet and run this again."
                ) from error
            partial.rename(folder)
    return folder


async def _download(name: str, version: str, platform: str, licence: str | None, folder: Path) -> None:
    import rattler
    from rattler.package_streaming import download_to_writer, extract
    from tqdm import tqdm

    gateway = rattler.Gateway(cache_dir=cache_folder() / "index")
    platforms: list[Any] = [platform]  # rattler's name for this type differs between its versions
    found = await gateway.query(["conda-forge"], platforms, [f"{name} ={version}"], recursive=False)
    if not any(found):
        raise CorpusError(f"conda-forge has no {name} {version}.")
    record = max(record for records in found for record in records)
    label = f"Fetching {name} {record.version} (licence: {licence or record.license})"
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, record.file_name)
        with (
            archive.open("wb") as file,
            tqdm.wrapattr(file, "write", total=record.size, desc=label, **bar_place()) as counted,
        ):
            await download_to_writer(rattler.Client(), record.url, counted)
        sha256, _ = extract(archive, folder)
    if record.sha256 and sha256 != record.sha256:
        raise ValueError("the download is damaged")
