import pytest

from corpuslab.formats.private import Scrubber, without_login


@pytest.mark.parametrize(
    ("given", "shared"),
    [
        (r"C:\Users\Mario Rossi\Atti\atto 1.pdf", "atto 1.pdf"),
        ("see /home/anna/x/y.txt and/or z", "see y.txt and/or z"),
        ("in /Users/anna", "in "),
        ("https://anna:pw@x.org/a?token=abc&b=1", "https://x.org/a?b=1"),
        ("the key is 0123456789", "the key is …"),
        *((same, same) for same in ["http://x.org/home/news/1?id=2", "1/2/2020", "km/h"]),
    ],
)
def test_paths_logins_and_keys_go_and_all_else_stays(given, shared, monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", "0123456789")
    assert Scrubber()(given) == shared


@pytest.mark.parametrize("others", [[], ["Bea"], ["bea", "zoe"], ["nina"], ["wanda", "ugo", "lia", "nina"]])
def test_the_name_for_a_login_keeps_its_place_among_the_labellers(others, monkeypatch):
    monkeypatch.setattr("getpass.getuser", lambda: "mrossi")
    alias = without_login([*others, "mrossi"])["mrossi"]
    assert sorted([*others, alias]).index(alias) == sorted([*others, "mrossi"]).index("mrossi")
    assert "mrossi" not in alias and not without_login(others)
