"""The `corpuslab` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from corpuslab import __version__
from corpuslab.errors import CorpusError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="corpuslab", description="Build a corpus, study it, rerun the study."
    )
    parser.add_argument("--version", action="version", version=f"corpuslab {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    init = commands.add_parser("init", help="make a project folder with notebooks/ and params/")
    init.add_argument("folder", type=Path)

    check = commands.add_parser("check", help="try the search engines, archives and site rules from here")
    check.add_argument(
        "names", nargs="*", metavar="NAME", help="a service, site, rule file or params file (default: all)"
    )
    check.add_argument("--endpoint", metavar="URL", help="the address of the one service that is named")
    check.add_argument("--practice", action="store_true", help="check the practice web, with no network")
    check.add_argument("--proxy", metavar="URL", help="an HTTP proxy's address")
    check.add_argument("--contact", metavar="EMAIL", help="goes into the User-Agent")
    check.add_argument("--delay", type=float, help="seconds between two requests to a host (default: 1)")

    run = commands.add_parser("run", help="run a study: executed notebooks, figures and one report")
    run.add_argument("params", type=Path, help="the study's YAML file")
    run.add_argument(
        "-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="set a parameter"
    )
    run.add_argument(
        "--only", nargs="+", default=[], metavar="NOTEBOOK", help="run just these, as in 12 or zipf"
    )
    run.add_argument(
        "--sweep",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="run once for each value",
    )

    report = commands.add_parser("report", help="the standard report on a file or folder")
    report.add_argument("path", type=Path)
    report.add_argument("--language", help="the texts' language code (default: that of most of them)")
    report.add_argument("--out", type=Path, metavar="DIR", help="where to write it (default: NAME-report)")
    report.add_argument(
        "--column",
        nargs=2,
        action="append",
        metavar=("FIELD", "NAME"),
        help="as in --column text Body; a number counts from 0",
    )
    report.add_argument("--day-first", action=argparse.BooleanOptionalAction, help="how to read 01/02/2024")

    verify = commands.add_parser("verify", help="rerun a report's analyses, and say what differs and why")
    verify.add_argument(
        "study",
        type=Path,
        nargs="?",
        default=Path(),
        help="its params file, report or project (default: here)",
    )
    fetching = verify.add_argument_group("for a shared study, whose corpus is rebuilt from its recipe")
    fetching.add_argument(
        "--archive",
        choices=["wayback", "commoncrawl", "none"],
        help="for pages that are gone (default: wayback)",
    )
    fetching.add_argument("--recover-changed", action="store_true", help="ask it for changed pages too")
    fetching.add_argument(
        "--files", type=Path, nargs="+", metavar="PATH", help="your copies of the author's files"
    )
    fetching.add_argument("--delay", type=float, help="seconds between two requests to a host (default: 1)")
    fetching.add_argument("--proxy", metavar="URL", help="an HTTP proxy's address")
    fetching.add_argument("--allow-private", action="store_true", help="let it ask your own network")

    share = commands.add_parser("share", help="pack a study for a co-author, with a recipe and no texts")
    share.add_argument("study", type=Path, help="the study's params file")
    share.add_argument("--out", type=Path, metavar="ZIP", help="where to write it (default: STUDY.zip)")
    share.add_argument("--author", action="append", default=[], metavar="NAME", help="for the citation")
    return parser


def _carry_out(given: argparse.Namespace) -> int:
    if given.command == "check":
        from corpuslab.study.check import check

        options = {name: getattr(given, name) for name in ("practice", "delay", "proxy", "contact")}
        return 0 if check(given.names, given.endpoint, **options) else 1

    if given.command == "init":
        from corpuslab.study.project import init

        print(f"Made {init(given.folder)}. Start with notebooks/00-start.ipynb. From that folder, run:")
        print("  jupyter lab --notebook-dir=. notebooks/00-start.ipynb")
        print("For a report with no notebook open: corpuslab run params/demo.yaml")
        return 0

    if given.command == "verify":
        from corpuslab.study.verify import verify

        names = ("archive", "recover_changed", "files", "delay", "proxy", "allow_private")
        chosen = {name: one for name in names if (one := getattr(given, name)) is not None}
        print(
            verdict := verify(given.study, **chosen | ({"archive": None} if given.archive == "none" else {}))
        )
        return 1 if verdict.problems else 0
    if given.command == "share":
        from corpuslab.study.share import share

        packed, needed = share(given.study, given.out, given.author)
        print(f"Packed: {packed}", *(f"Your co-author also needs: {name}" for name in needed), sep="\n")
        return 0

    from corpuslab.study import plan, run

    if given.command == "run":
        sweep = {name: values for name, *values in given.sweep}
        report = run.run(plan.read_plan(given.params, dict(given.p), given.only, sweep))
    else:
        columns = given.column and dict(given.column)
        report = run.standard_report(
            given.path, given.language, given.out, columns=columns, day_first=given.day_first
        )
    print(f"Report: {report}")
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    try:
        return _carry_out(given)
    except (CorpusError, OSError) as error:
        print(f"corpuslab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(
            "corpuslab: interrupted. What was stored is safe, and a rerun goes on from there.",
            file=sys.stderr,
        )
        return 130
