from pixelproof.progress import track


def test_a_notebook_gets_one_line_and_no_redrawn_bar(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as Jupyter's kernel sets it
    assert list(track("abc", "Counting", 3)) == ["a", "b", "c"]
    assert capsys.readouterr().err == "Counting: 3 of 3\n"
