"""Saving a figure, and the looks that tell groups apart."""

import random

import matplotlib.pyplot as plt
import pandas as pd
import pypdfium2
import pytest
from matplotlib.colors import to_hex
from matplotlib.font_manager import fontManager, get_font
from PIL import Image

import corpuslab as cl

SIZES = {f"paper{number}": 40 - 3 * number for number in range(9)}


@pytest.fixture(scope="module")
def papers(tmp_path_factory):
    """The smaller a source, the more of it is from the last years, and the more it speaks of a bridge."""
    chance, rows = random.Random(0), []
    for number, (source, size) in enumerate(SIZES.items()):
        for day in range(size):
            words = [f"parola{int(chance.paretovariate(0.6))}" for _ in range(40)]
            text = " ".join([*words, "il «ponte nuovo»" if day <= 2 * number else "fine"])
            year = 2023 - day % 6 if day <= 2 * number else 2018 + day % 2
            rows.append({"source": source, "date": f"{year}-03-01", "title": words[0], "text": text})
    corpus = cl.Corpus(tmp_path_factory.mktemp("papers"), "it")
    cl.ingest(corpus, pd.DataFrame(rows))
    yield corpus
    plt.close("all")


def keys(ax):
    """Each source in the legend, with its colour and with what is left of its look in greyscale."""
    found = {}
    for text, key in zip(ax.get_legend().get_texts(), ax.get_legend().legend_handles, strict=True):
        if (name := text.get_text().removeprefix("parola1, ")[:6]) in SIZES:
            is_line = hasattr(key, "get_marker")
            colour = key.get_color() if is_line else key.get_facecolor()
            found.setdefault(name, (to_hex(colour), key.get_marker() if is_line else key.get_hatch() or ""))
    return found


def test_a_source_keeps_its_colour_in_every_figure_and_differs_in_grey_too(papers):
    chance, colours = random.Random(1), {}
    views = [
        papers,
        papers.where(start=2021),
        *(papers.where(source=chance.sample(list(SIZES), 3)) for _ in "ab"),
    ]
    for view in views:
        for ax in (
            cl.plot.counts_over_time(cl.counts_over_time(view)),
            cl.plot.counts_over_time(cl.counts_over_time(view, "weekday")),
            cl.plot.trend(cl.trend(view, "ponte", group="source")),
            cl.plot.chronology(cl.chronology(view, "ponte nuovo", group="source")),
        ):
            found = keys(ax)
            assert len({grey for _, grey in found.values()}) == len(found) > 1
            assert all(colours.setdefault(name, colour) == colour for name, (colour, _) in found.items())
            plt.close(ax.figure)
    assert len(set(colours.values())) == len(colours) == len(SIZES)

    two = papers.where(source=["paper2", "paper8"])
    for ax in (
        cl.plot.zipf(cl.fit_by(cl.zipf, two, "source")),
        cl.plot.contrast(cl.contrast(cl.collocations(two, "parola1", group="source"))),
    ):
        assert {name: colour for name, (colour, _) in keys(ax).items()} == {
            name: colours[name] for name in ("paper2", "paper8")
        }
    alone = papers.where(source="paper3")
    bar = cl.plot.counts_over_time(cl.counts_over_time(alone)).patches[0]
    dots = cl.plot.title_similarity(cl.title_similarity(alone)).collections[0]
    assert to_hex(bar.get_facecolor()) == to_hex(dots.get_facecolor()[0]) == colours["paper3"]


def test_a_figure_is_saved_in_the_format_that_its_name_says(papers, tmp_path):
    counts = cl.counts_over_time(papers, group=None)
    ax = cl.plot.counts_over_time(counts)
    cl.save(ax, tmp_path / "x.pdf", counts)
    cl.save(ax, tmp_path / "y.JPG")
    cl.save(ax, tmp_path / "z.v2")
    assert {path.name for path in tmp_path.iterdir()} == {"x.pdf", "x.csv", "y.JPG", "z.v2.png", "z.v2.svg"}
    assert "Documents a year" in pypdfium2.PdfDocument(tmp_path / "x.pdf")[0].get_textpage().get_text_range()
    with Image.open(tmp_path / "y.JPG") as picture:
        assert picture.format == "JPEG"


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("word", ["है", "中文", "ไทย"])
def test_a_word_in_another_script_is_drawn_with_an_installed_font(tmp_path, word):
    fonts = [font.fname for font in fontManager.ttflist if "Last Resort" not in font.name]
    if not any(get_font(font).get_char_index(ord(word[0])) for font in fonts):
        pytest.skip("no font for this script is installed")
    ax = cl.plot.frequencies(pd.DataFrame({"item": ["the", word], "frequency": [3, 2]}))
    for name in ("words.png", "words.pdf"):
        cl.save(ax, tmp_path / name)
    assert [len(label.get_fontfamily()) for label in ax.get_yticklabels()] == [1, 2]
