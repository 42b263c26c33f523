"""Running out of memory ends in a clear error, and costs no document."""

import multiprocessing.connection
import os
import select
import subprocess
import sys
import tempfile

import loky
import pytest
from samples import written

import corpuslab as cl
from corpuslab import parallel
from corpuslab.stages import converter

UNDER_A_LIMIT = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
import corpuslab as cl
def taken():
    return int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
corpus = cl.Corpus(sys.argv[1], "it")
cl.ingest(corpus, sys.argv[2], 1)
print(len(cl.frequencies(corpus)), taken() < 1500 << 20)
resource.setrlimit(resource.RLIMIT_AS, (taken() + (5 << 20), 4 << 30))
try:
    cl.duplicates(corpus)
except cl.CorpusError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the limit on address space is Linux's")
def test_under_a_limit_little_is_reserved_and_a_call_stops_in_time(tmp_path):
    file = written(tmp_path / "act.txt", "Il consiglio comunale delibera.")
    command = [sys.executable, "-c", UNDER_A_LIMIT, tmp_path / "corpus", file]
    two_cores = os.environ | {"POLARS_MAX_THREADS": "2"}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=two_cores, timeout=300)
    assert done.stdout.startswith("4 True\nMemory ran out.")


@pytest.mark.skipif(os.name != "posix", reason="pipes are written otherwise on Windows")
def test_no_result_is_sent_in_parts_between_which_a_worker_could_die():
    def job(size):
        def send_or_die_halfway(connection, data, *_):
            os.write(connection.fileno(), bytes(data[: select.PIPE_BUF]))  # so much is written whole
            if len(data) > select.PIPE_BUF:
                os._exit(9)

        multiprocessing.connection.Connection._send = send_or_die_halfway
        return bytes(size)

    sizes = [1, 1_000_000, 1]
    try:
        assert list(map(len, parallel.map_jobs(job, sizes, workers=2))) == sizes
    finally:
        loky.get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def test_a_worker_that_dies_halfway_through_its_result_costs_that_job_and_leaves_no_file(
    tmp_path, monkeypatch
):
    class Fatal:
        def __reduce__(self):
            os._exit(9)

    def job(size):
        return [bytes(size), Fatal() if size > 1 else None]

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    results = parallel.map_jobs(job, [1, 1_000_000, 1], workers=2, if_fatal=lambda _: None)
    assert list(results) == [[bytes(1), None], None, [bytes(1), None]]
    assert not list(tmp_path.glob("corpuslab-*"))


def test_a_file_that_memory_did_not_suffice_for_is_taken_up_by_the_next_run(corpus, tmp_path, monkeypatch):
    file = written(tmp_path / "act.txt", "Il consiglio comunale delibera.")
    with monkeypatch.context() as patch:
        patch.setattr(converter, "map_jobs", lambda work, jobs, **_: map(work, jobs))
        patch.setattr(converter.read, "read_bytes", lambda *_, **__: bytes(2**60))
        cl.ingest(corpus, file, 1)
    assert corpus.ledger()[["status", "reason"]].to_numpy().tolist() == [["pending", converter.NO_MEMORY]]
    cl.ingest(corpus, file, 1)
    assert len(corpus) == 1
