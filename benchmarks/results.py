"""What the benchmarks share. Each prints Markdown, which run_all.py puts into docs/performance.md."""

import os
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Real files, which are not ours to ship: acts/, news/, pages/ and treebanks/.
DATA = Path(os.environ.get("CORPUSLAB_DATA") or ROOT.parent / "shared" / "data")


def on_one_core():
    """Keeps the libraries to one thread. It must come before their import."""
    os.environ.update(dict.fromkeys(["POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1"))


def timed(work, *arguments, **options):
    """The result and the CPU seconds, with those of the processes that ended meanwhile."""

    def seconds():
        return time.process_time() + sum(os.times()[2:4])

    start = seconds()
    return work(*arguments, **options), seconds() - start


def figure(value):
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    return "" if value != value else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def aim(target, met):
    return f"{target}: {'met' if met else '**missed**'}"


def against(job, peer, ours, theirs, target=2):
    """A row for two costs of the same job."""
    ratio = theirs / ours
    times = f"{ratio:.0f}×" if ratio >= 20 else f"{ratio:.1f}×"
    row = {"job": job, "peer": peer, "corpuslab": ours, "the peer": theirs, "times as fast": times}
    return row | {"target": aim(f"{target}×", ratio >= target) if target else ""}


def show(rows, caption=""):
    """Prints a list of dicts as a table."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, ["---"] * len(names), *([figure(row.get(name, "")) for name in names] for row in rows)]
    table = "\n".join(f"| {' | '.join(cell.replace('|', '&#124;') for cell in line)} |" for line in lines)
    print(f"{caption}\n\n{table}\n".lstrip(), flush=True)
