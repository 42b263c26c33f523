"""The crawlers that crawl.py times, each in a process of its own. Prints pages stored and CPU seconds."""

import gzip
import sys
import time
from pathlib import Path
from urllib.parse import urljoin


def ours(seeds, place):
    import corpuslab as cl

    crawl, corpus = cl.crawl, cl.Corpus(place)
    started = time.process_time()
    pages = crawl(corpus, seeds, max_pages=None, delay=0, sitemaps=False)
    return int((pages["status"] == "done").sum()), time.process_time() - started


def scrapy_run(spider, seeds, settings):
    from scrapy.crawler import CrawlerProcess

    process = CrawlerProcess({"ROBOTSTXT_OBEY": True, "TELNETCONSOLE_ENABLED": False, **settings})
    crawler = process.create_crawler(spider)
    process.crawl(crawler, start_urls=seeds, allowed_domains=["127.0.0.1"])
    started = time.process_time()
    process.start()
    return crawler.stats.get_value("downloader/response_status_count/200"), time.process_time() - started


def tutorial(seeds, place):
    """As Scrapy's tutorial does it: a file for each page, CSS selectors and `response.follow`."""
    import scrapy

    class Spider(scrapy.Spider):
        name = "tutorial"

        def parse(self, response):
            Path(place, f"{abs(hash(response.url))}.html").write_bytes(response.body)
            for href in response.css("a::attr(href)").getall():
                yield response.follow(href, self.parse)

    return scrapy_run(Spider, seeds, {"LOG_FILE": str(Path(place, "log"))})


def tuned(seeds, place):
    """A C parser, a set of its own in front of the scheduler, one gzipped file, and no log or cookies."""
    import scrapy
    from selectolax.lexbor import LexborHTMLParser

    seen, joined = set(seeds), set()

    class Spider(scrapy.Spider):
        name = "tuned"

        def parse(self, response):
            store.write(gzip.compress(response.body, 3))
            site = response.url.split("/")[2]
            for link in LexborHTMLParser(response.body).css("a[href]"):
                if (site, href := link.attributes["href"]) not in joined:
                    joined.add((site, href))
                    if (url := urljoin(response.url, href)) not in seen and "127.0.0.1" in url:
                        seen.add(url)
                        yield scrapy.Request(url, dont_filter=True)

    off = dict.fromkeys(["COOKIES_ENABLED", "REFERER_ENABLED", "LOG_ENABLED", "METAREFRESH_ENABLED"], False)
    with Path(place, "pages.gz").open("wb") as store:
        return scrapy_run(
            Spider, seeds, {"CONCURRENT_REQUESTS": 32, "CONCURRENT_REQUESTS_PER_DOMAIN": 32, **off}
        )


if __name__ == "__main__":
    name, place, *seeds = sys.argv[1:]
    print(*{"ours": ours, "tutorial": tutorial, "tuned": tuned}[name](seeds, place))
