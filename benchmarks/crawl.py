"""Crawling and downloading

All on loopback, with 20 hosts. The two Scrapy spiders are in `crawl_clients.py`; they save the pages, but
keep no ledger and cannot resume. The real pages are those of Zyte's benchmark, with their links rewritten.
`python benchmarks/crawl.py frontier` measures a frontier of five million URLs instead, in about five minutes.
"""

import gzip
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from results import DATA, against, aim, show

import corpuslab as cl

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from loopback import Web, flaky_site, page, reply, run_killed

HOSTS = 20


def generated_page(chance, links):
    words = ["".join(chance.choices("aeioulmnrstcd", k=chance.randint(2, 9))) for _ in range(300)]
    return page(
        "</p><p>".join(" ".join(chance.choices(words, k=links)) for _ in range(40)), *[""] * links
    ).encode()


def linked(template, number, size, chance):
    """A page whose first links make a tree of the site. The rest are the menu, or lead anywhere."""
    tree = [f"/page/{child}" for child in (2 * number + 1, 2 * number + 2) if child < size]

    def href(_):
        target = chance.randrange(10 if chance.random() < 0.7 else size)
        return f'<a href="/page/{target}">'.encode()

    html = re.sub(
        rb"<(?:base|iframe|area|embed|object)\b[^>]*>|nofollow|http-equiv", b"", template, flags=re.I
    )
    return page(f"Page {number}", *tree).encode() + re.sub(rb"<a\s[^>]*>", href, html, flags=re.I)


def speed():
    chance = random.Random(0)
    small = [generated_page(chance, 10) for _ in range(200)]
    sets = {"small": (small, 200), "medium": ([generated_page(chance, 60) for _ in range(200)], 100)}
    real = sorted((DATA / "pages" / "zyte").glob("*.html.gz"))
    sets["real"], rows = ([gzip.decompress(path.read_bytes()) for path in real], 40), []
    for name, (templates, size) in sets.items():
        with ExitStack() as stack:
            webs, sizes = [stack.enter_context(Web()) for _ in range(HOSTS)], []
            for web in webs:
                for number, template in enumerate(chance.sample(templates, size)):
                    sizes.append(len(html := linked(template, number, size, chance)))
                    web.pages[f"{web.address}/page/{number}"] = reply(html)
            seeds = [f"{web.address}/page/0" for web in webs]
            clients = ("ours", "tutorial", "tuned")
            rounds = [[cost(one, seeds, HOSTS * size) for one in clients] for _ in range(3)]
        ours, tutorial, tuned = map(statistics.median, zip(*rounds, strict=True))
        job = f"{name} pages, {statistics.mean(sizes) / 1000:.0f} kB"
        rows.append(against(job, "Scrapy, as in its tutorial", ours, tutorial, 3))
        rows.append(against(job, "Scrapy, tuned", ours, tuned, 2))
    show(rows, "CPU ms a page, with no delay and start-up aside, as the median of three rounds:")


def cost(client, seeds, expected):
    with tempfile.TemporaryDirectory() as place:
        command = [sys.executable, Path(__file__).with_name("crawl_clients.py"), client, place, *seeds]
        pages, seconds = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()
    assert expected <= int(pages) <= expected + HOSTS, (client, pages)  # Scrapy may fetch a seed twice
    return 1000 * float(seconds) / int(pages)


def delays():
    rows = []
    for delay, size in [(1, 6), (0.25, 20)]:
        pages, urls = flaky_site(HOSTS, size, failing=0)
        for stage, start in [(cl.download, urls), (cl.crawl, urls[::size])]:
            with Web(pages) as web, tempfile.TemporaryDirectory() as place:
                stage(cl.Corpus(place), start, delay=delay, proxy=web.address)
            assert set(web.asked()) >= set(urls) and min(web.gaps()) >= delay
            share = (len(web.log) / HOSTS - 1) * delay / (web.log[-1].time - web.log[0].time)
            job = {"job": f"{stage.__name__}, delay {delay} s", "of what the delay allows": f"{share:.0%}"}
            rows.append(job | {"target": aim("90%", share >= 0.9)})
    show(rows)


def faults():
    pages, urls = flaky_site(HOSTS, 50)
    failing = sum(isinstance(answer, list) for answer in pages.values())
    with Web(pages) as web, tempfile.TemporaryDirectory() as place:
        crawl = f"cl.crawl(cl.Corpus({place!r}), {urls[::50]}, delay=0.2, timeout=1, proxy={web.address!r})"
        run_killed(web, f"import corpuslab as cl; {crawl}", [300, 600, 900])
        stored = [row[0] for row in cl.Corpus(place).folder.rows("SELECT url FROM responses")]
    assert sorted(stored) == sorted(urls)
    disallowed = sum("private" in url for url in web.asked())
    print(f"A crawl with a delay of 0.2 s was killed three times, and {failing} of its {len(pages):,} first")
    print(f"attempts were reset, stalled, cut short or refused. All {len(stored):,} pages were stored once,")
    print(f"with {disallowed} disallowed requests. The least gap was {min(web.gaps()):.3f} s.\n", flush=True)


def frontier():
    """A real crawl of pages with 5,000 new links each, over 1,000 hosts, and then its resumption."""

    def links(request):
        chance = random.Random(request.url)
        path = "amministrazione-trasparente/provvedimenti/dettaglio.php?id="
        return page(
            request.url,
            *(f"http://comune{n % 1000}.test/{path}{chance.randrange(10**15)}" for n in range(5000)),
        )

    with Web() as web, tempfile.TemporaryDirectory() as place:
        web.otherwise = lambda request: "" if request.route == "/robots.txt" else links(request)
        print("A large frontier, built and then resumed:\n", flush=True)
        for budget in (1001, 1010):
            script = f"""import corpuslab as cl
corpus = cl.Corpus({place!r})
pages = cl.crawl(corpus, "http://seed.test/", "popularity", {budget}, 0, scope="web", proxy={web.address!r})
print(f"- {{len(pages)}} pages fetched, {{pages.attrs['waiting']:,}} URLs waiting:", end=" ")"""
            process, peak, seconds = psutil.Popen([sys.executable, "-c", script]), 0, 0
            while process.poll() is None:
                peak, seconds = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
                time.sleep(0.02)
            disk = Path(place, "corpus.sqlite").stat().st_size
            print(
                f"{peak / 1e6:.0f} MB of memory at most, {disk / 1e9:.1f} GB on disk, {seconds:.0f} CPU s",
                flush=True,
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, delays, faults, frontier)}
    for name in sys.argv[1:] or ["speed", "delays", "faults"]:
        parts[name]()
