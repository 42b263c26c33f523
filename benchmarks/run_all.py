"""Runs the benchmarks, and writes each one's section of docs/performance.md.

python benchmarks/run_all.py [NAME ...]     with names, only those; the other sections stay
"""

import ast
import datetime as dt
import os
import platform
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from results import ROOT

from corpuslab.parallel import ONE_THREAD

PAGE = ROOT / "docs" / "performance.md"
ON_ONE_CORE = ["pdf", "html_pages", "identify_language", "crawl", "harvest", "word_list", "annotation"]
ON_ONE_CORE += ["languages", "tokens", "concordance", "news", "classify", "laws", "audit_calendar", "reruns"]
ON_ONE_CORE += [
    "russian",
    "sketches",
    "suspects",
    "syntax",
    "trending",
    "queries",
    "cql",
    "coding",
    "two_workers",
]
ON_ALL_CORES = ["tables", "databases", "explorer", "studies", "scale", "newsru_size", "pawac_size"]
HEAD = """<!-- Written by benchmarks/run_all.py. -->

# Performance

`make benchmarks` measures all this and rewrites the page, in about two hours and with 20 GB of disk.
`make benchmarks ONLY="pdf news"` does some. Each peer does the same work in the same run, and a benchmark
stops if the answers disagree. The real files are not shipped: `CORPUSLAB_DATA` names their folder.

The machine is a shared one, on which the same job has taken up to twice as long from one hour to the next.
Trust the ratios more than the seconds, and read a ratio near its target as undecided.
"""


def machine():
    processor = platform.processor()
    with suppress(OSError, TypeError):
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    size = f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB"
    return f"{processor}, {size}, {platform.system()}, Python {platform.python_version()}"


def section(name):
    script = Path(__file__).with_name(f"{name}.py")
    title, _, method = ast.get_docstring(ast.parse(script.read_bytes())).partition("\n\n")
    print(f"{name} …", file=sys.stderr)
    env = os.environ | {"PYTHONUTF8": "1"} | (ONE_THREAD if name in ON_ONE_CORE else {})
    run = subprocess.run([sys.executable, script], env=env, stdout=subprocess.PIPE, encoding="utf-8")
    if run.returncode:
        sys.exit(f"{script.name} failed. The page keeps its earlier section.")
    source = f"*[{script.name}](../benchmarks/{script.name}), {dt.date.today()}: {machine()}.*"
    return f"## {title}\n\n{method}\n\n{run.stdout.strip()}\n\n{source}\n"


if __name__ == "__main__":
    names = ON_ONE_CORE + ON_ALL_CORES
    if wrong := set(sys.argv[1:]) - set(names):
        sys.exit(f"There is no benchmark {wrong.pop()!r}. Choose from: {', '.join(names)}.")
    for name in sys.argv[1:] or names:
        fresh = section(name)
        old = re.split(r"\n(?=## )", PAGE.read_text("utf-8"))[1:] if PAGE.exists() else []
        parts = {re.search(r"^\*\[(\w+)\.py", part, re.MULTILINE)[1]: part for part in old} | {name: fresh}
        PAGE.write_text("\n".join([HEAD, *filter(None, map(parts.get, names))]), "utf-8", newline="\n")
