"""The practice studies

Seconds by the clock, from an empty project to the report.
"""

import tempfile

from meter import run_command
from results import aim, show

if __name__ == "__main__":
    rows = []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as project:
        run_command(project, "init", ".")
        for name in ("demo", "demo-news", "strategies", "bootcat", "crawl"):
            seconds = run_command(project, "run", f"params/{name}.yaml").seconds
            rows.append({"study": name, "seconds": seconds, "target": aim("under 60 s", seconds < 60)})
    show(rows)
