"""What the benchmarks share. Each prints Markdown, which run_all.py puts into docs/performance.md."""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Real files, which are not ours to ship: acts/, news/, pages/ and treebanks/.
DATA = Path(os.environ.get("CORPUSLAB_DATA") or ROOT.parent / "shared" / "data")


def timed(work, *arguments, **options):
    """The result and the CPU seconds, with those of the processes that ended meanwhile."""

    def seconds():
        return time.process_time() + sum(os.times()[2:4])

    start = seconds()
    return work(*arguments, **options), seconds() - start


def clocked(work, *arguments, **options):
    """The result and the seconds by the clock."""
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def own_python(package):
    """The Python of an environment that has just this peer, which pins other versions of our libraries."""
    folder = ROOT / ".venv" / package
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", package], check=True, stdout=sys.stderr)
    return python


def figure(value, digits):
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    return "" if value != value else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{digits}g}"


def aim(target, met):
    return f"{target}: {'met' if met else '**missed**'}"


def limited(what, value, unit, most=None):
    """A row for a cost that may have a limit."""
    target = aim(f"under {most:.3g} {unit}", value < most) if most else ""
    return {"what": what, "measured": f"{value:.3g} {unit}", "target": target}


def against(job, peer, ours, theirs, target=2):
    """A row for two costs of the same job."""
    ratio = theirs / ours
    times = f"{ratio:.0f}×" if ratio >= 20 else f"{ratio:.1f}×"
    row = {"job": job, "peer": peer, "corpuslab": ours, "the peer": theirs, "times as fast": times}
    return row | {"target": aim(f"{target}×", ratio >= target) if target else ""}


def show(rows, caption="", digits=3):
    """Prints a list of dicts as a table."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = ([figure(row.get(name, ""), digits) for name in names] for row in rows)
    lines = [names, ["---"] * len(names), *cells]
    table = "\n".join(f"| {' | '.join(cell.replace('|', '&#124;') for cell in line)} |" for line in lines)
    print(f"{caption}\n\n{table}\n".lstrip(), flush=True)
