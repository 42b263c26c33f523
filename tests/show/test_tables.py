"""Results as a cell displays them."""

import re

import pandas as pd
import pytest
from small_corpus import corpus_of

import corpuslab as cl
from corpuslab.show.tables import result_html


@pytest.fixture
def lines(tmp_path):
    return cl.concordance(corpus_of(tmp_path, ["la casa è <b>bella</b>", "una casa e la casa"]), "casa")


def test_lines_stay_aligned_and_are_counted_anew(lines):
    derived = [
        lines.head(2),
        lines[lines["left"] != "una"],
        lines.sample(2),
        lines.iloc[:2][["left", "match", "right"]],
    ]
    for part in derived:
        shown = part._repr_html_()
        assert "<p>2 lines.</p>" in shown and "<b>" not in shown
        assert len(re.findall(r"font-weight:bold[^>]*>casa<", shown)) == 2
    assert "3 hits in 2 documents" in lines._repr_html_()
    assert lines["document"][0] in lines[["left", "match", "right", "document"]]._repr_html_()


def test_whatever_is_made_from_a_result_displays(lines):
    made = [
        lines.describe(include="all"),
        lines.T,
        lines.head(0),
        lines[[]],
        pd.concat([lines, lines], axis=1),
    ]
    made += [lines.groupby(["match", "document"]).count(), lines.set_index("document")[["start"]]]
    for table in made:
        assert "<table" in result_html(table) or table.empty
        assert isinstance(table._repr_html_(), str)


def test_numbers_are_rounded_and_years_are_not_amounts():
    table = pd.DataFrame({"anno": [1999, 2020], "per_million": [12345.678, 1 / 3], "words": [1234567, None]})
    cells = re.findall(r"<t[dh] [^>]*>([^<]*)", result_html(table))
    assert cells == ["", *table.columns, "0", "1999", "12,345.7", "1,234,567", "1", "2020", "0.3", ""]
    assert "The first 10 of 100 rows" in result_html(pd.DataFrame({"n": range(100)}))
