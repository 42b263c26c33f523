"""`corpuslab check`: which outside services and site rules work from here, and what to mend."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from corpuslab.collect import contracts
from corpuslab.collect.contracts import MEND, NO_ANSWER, NOT_SET_UP, WORKS, Finding, Sample
from corpuslab.collect.harvest.harvest import SHIPPED, rules_named
from corpuslab.collect.search.search import ENGINES, engine_named
from corpuslab.errors import CorpusError, listed, unknown
from corpuslab.practice.web import practice_web
from corpuslab.study.params import find_params, read_params
from corpuslab.study.plan import make_plan
from corpuslab.study.project import project_of

SERVICES = [engine.name for engine in ENGINES]
PRACTICE_HOMES = {
    "searxng": "search.example",
    "wayback": "wayback.example",
    "commoncrawl": "commoncrawl.example",
}
PRACTICE_SAMPLE = Sample("comune", "site:{site} filetype:pdf", "site:{site} parere urgente", "site:{site}")

Target = tuple[str, str | None, dict[str, Any]]  # a service or a site's rule, its endpoint and its options


def check(
    names: Sequence[str] = (),
    endpoint: str | None = None,
    *,
    practice: bool = False,
    delay: float | None = None,
    **fetching: Any,
) -> bool:
    """Prints each finding as it comes, and returns whether all is well.

    `names` are services, shipped sites, rule files and params files; by default every service and site.
    """
    if endpoint and not (len(names) == 1 and names[0].lower() in SERVICES):
        raise CorpusError("With --endpoint, name the one service that is there: corpuslab check searxng …")
    sites = [path.stem for path in sorted(SHIPPED.glob("*.yaml")) if (".example" in path.stem) == practice]
    targets: list[tuple[Target, bool]] = []
    for name in names or [*(PRACTICE_HOMES if practice else SERVICES), *sites]:
        targets += _targets(name, endpoint, practice)
    if not targets:
        print("This study asks no search engine, archive or news site, so there is nothing to check.")
        return True
    found: list[Finding] = []
    with practice_web(any(is_practice for _, is_practice in targets)) as proxy:
        usual = {"retries": 1} | fetching
        runs = [
            _findings(target, True, delay or 0, usual | {"proxy": proxy})
            if is_practice
            else _findings(target, False, 1.0 if delay is None else delay, usual)
            for target, is_practice in targets
        ]
        for finding in (finding for run in runs for finding in run):
            if not found or found[-1].service != finding.service:
                print(finding.service)
            said = f"  {finding.result:<11} {finding.claim}: {finding.detail}"
            print(_wrapped(said, " " * 14), flush=True)
            found.append(finding)
    print(f"\n{_wrapped(verdict(found))}")
    results = {finding.result for finding in found}
    return WORKS in results and results <= ({WORKS} if names else {WORKS, NOT_SET_UP})


def _wrapped(text: str, indent: str = "") -> str:
    printable = "".join(one if one.isprintable() else " " for one in text)  # it quotes what servers said
    return textwrap.fill(
        printable, 110, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _targets(name: str, endpoint: str | None, practice: bool) -> list[tuple[Target, bool]]:
    """What a name stands for, each with whether it is on the practice web."""
    if name.lower() in SERVICES:
        return [((name.lower(), endpoint, {}), practice)]
    if (file := find_params(Path(name))).is_file() and "notebooks" in (params := read_params(file)):
        return _of_study(file, params, practice)
    try:
        [(path, rule)] = rules_named(name).items()
    except CorpusError:
        if name.endswith((".yaml", ".yml")):
            raise
        known = [*SERVICES, *(path.stem for path in SHIPPED.glob("*.yaml"))]
        raise unknown("service, site or params file", name, known) from None
    return [((str(path), None, {}), practice or any(host.endswith(".example") for host in rule.hosts))]


def _of_study(file: Path, params: dict[str, Any], practice: bool) -> list[tuple[Target, bool]]:
    project = project_of(file.resolve().parent)
    targets: list[tuple[Target, bool]] = []
    for step in make_plan(project, {"study": file.stem} | params, inputs_needed=False).steps:
        given = step.parameters
        asked: list[Any] = [(given.get("engine"), given.get("endpoint"), given.get("engine_options") or {})]
        asked += [(given.get("archive"), given.get("archive_endpoint"), {})]
        for site in given.get("sites") or []:
            asked += [(str(project / site) if (project / site).is_file() else site, None, {})]
        for target in asked:
            if target[0] and (one := (target, practice or bool(given.get("practice")))) not in targets:
                targets.append(one)
    return targets


def _findings(target: Target, practice: bool, delay: float, fetching: dict[str, Any]) -> Iterator[Finding]:
    """Nothing is asked until the findings are read, so a wrong name stops all before it starts."""
    from corpuslab.practice.towns import generated_towns

    name, endpoint, options = target
    if name.lower() not in SERVICES:
        [(path, rule)] = rules_named(name).items()
        return contracts.check_site(path, rule, delay, fetching)
    sample = Sample()
    if practice:
        if name.lower() not in PRACTICE_HOMES:
            raise CorpusError(f"The practice web has no {name}.")
        endpoint = endpoint or PRACTICE_HOMES[name.lower()]
        sample = Sample(*(query.format(site=generated_towns()[0].site) for query in PRACTICE_SAMPLE))
    return contracts.check_engine(engine_named(name, endpoint, "it", None, options), sample, delay, fetching)


def verdict(found: list[Finding]) -> str:
    def services(result: str) -> list[str]:
        return list(dict.fromkeys(finding.service for finding in found if finding.result == result))

    if len(services(NO_ANSWER)) > 1 and not services(MEND) and set(services(WORKS)) <= {"searxng"}:
        return (
            "No outside service answers, so this computer seems to be offline, and they were not checked. "
            "If your network needs a proxy, give it with --proxy."
        )
    faults = {"To mend": services(MEND), "No answer": services(NO_ANSWER), "Not set up": services(NOT_SET_UP)}
    sound = [one for one in services(WORKS) if not any(one in some for some in faults.values())]
    return " ".join(
        f"{title}: {listed(some)}." for title, some in ({"Working": sound} | faults).items() if some
    )
