from corpuslab.study.differences import differences, left_out


def compared(tmp_path, before, after):
    for name, text in (("before.csv", before), ("after.csv", after)):
        (tmp_path / name).write_text(text, "utf-8-sig")
    return differences(tmp_path / "before.csv", tmp_path / "after.csv")


def test_rows_are_matched_by_their_words_so_a_new_one_moves_no_other(tmp_path):
    assert compared(tmp_path, "word,n\nil,9\ndi,5\na,1\n", "word,n\nche,12\nil,9\ndi,6\n") == [
        "1 value changed (n of di was 5 and is 6)",
        "1 row went (a)",
        "1 row came (che)",
    ]


def test_a_year_names_its_row(tmp_path):
    said = compared(tmp_path, "year,source,n\n2020,a,1\n2021,a,2\n", "year,source,n\n2020,a,1\n2021,a,3\n")
    assert said == ["1 value changed (n of 2021 was 2 and is 3)"]


def test_what_is_no_change_and_what_is(tmp_path):
    assert compared(tmp_path, "a,b\nx,0.123456789012\n", "a,b\nx,0.123456789013\n") == []
    assert compared(tmp_path, "a\nx\ny\n", "a\ny\nx\n") == ["the rows are in another order"]
    assert compared(tmp_path, "a\nx\n", "a,b\nx,1\n") == ["the column b is new"]
    assert compared(tmp_path, "n\n4\n", "n\n5\n") == ["1 value changed (n of row 1 was 4 and is 5)"]
    assert compared(tmp_path, "", "") == []


def test_text_that_a_shared_table_leaves_out_is_still_compared(tmp_path):
    shared = f"id,left\nd1,{left_out('the words before')}\n"
    assert compared(tmp_path, shared, "id,left\nd1,the words before\n") == []
    assert compared(tmp_path, shared, "id,left\nd1,other words\n") == ["the column left has other text"]
    shared = f"title\n{left_out('A long title')}\nShort\n"
    assert compared(tmp_path, shared, "title\nA long title\nShort\n") == []
