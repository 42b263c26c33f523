"""A linked site for the crawler: pages on six topics, which link mostly within their own."""

from functools import cache
from html import escape

from corpuslab.practice.grammar import ItalianWriter, capital, stock
from corpuslab.practice.pages import Pages, html_page, link_list, paragraphs, sitemap

SITE = "enciclopedia.example"
PAGES_A_TOPIC = 60


@cache
def encyclopedia() -> Pages:
    data = stock("topics")
    writers = {
        (topic, number): ItalianWriter(data["words"] | words, f"{topic}/{number}")
        for topic, words in data["topics"].items()
        for number in range(1, PAGES_A_TOPIC + 1)
    }
    titles = {key: capital(writer.fill("{il} e {il}")) for key, writer in writers.items()}

    def links(keys: list[tuple[str, int]]) -> str:
        return link_list((f"/{topic}/{number}", titles[topic, number]) for topic, number in keys)

    pages = {}
    for (topic, number), writer in writers.items():
        # The first two links make a tree of each topic, so that every page can be reached.
        near = [2 * number, 2 * number + 1, *writer.random.sample(range(1, PAGES_A_TOPIC + 1), 2)]
        linked = [(topic, other) for other in near if other <= PAGES_A_TOPIC]
        linked += writer.random.sample(list(writers), 3)
        writer.random.shuffle(linked)
        title = titles[topic, number]
        text = "\n".join(" ".join(writer.several("sentence", 3, 5)) for _ in range(3))
        pages[f"http://{SITE}/{topic}/{number}"] = html_page(
            title,
            f'<nav><a href="/">Indice</a> <a href="/riservato/modifica">Modifica</a></nav>'
            f"<article><h1>{escape(title)}</h1>{paragraphs(text)}</article><aside>{links(linked)}</aside>",
            language="it",
            head=f'<meta name="keywords" content="{topic}, {writer.fill("{masculine}, {feminine}")}">',
            text=f"{title}\n{text}",
        )
    home = f"<h1>Enciclopedia</h1>{links([(topic, 1) for topic in data['topics']])}"
    return pages | {
        f"http://{SITE}/": html_page("Enciclopedia", home, language="it"),
        f"http://{SITE}/indice.xml": sitemap((url, "2023-12-31") for url in pages),
    }
