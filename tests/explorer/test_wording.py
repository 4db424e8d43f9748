import re

from pixelproof.explorer.wording import report_for_browser


def test_a_report_in_the_browser_names_no_option_of_the_command_line(trained):
    _, run = trained("multilabel")
    html = run.report.read_text(encoding="utf-8")

    shown = report_for_browser(html)

    def prose(page):
        return re.sub(r"(?s)<(style|script|pre)\b.*?</\1>|<[^>]*>", "", page)

    assert re.search("--threshold.*--no-pictures", prose(html), re.DOTALL)
    assert not re.search("--[a-z]|pixelproof (evaluate|predict|train)|`", prose(shown))
    assert "the option “No pictures”" in shown
    assert f"<pre>{run.record.command}</pre>" in shown
    assert re.findall(r"(?s)<style.*?</style>", shown) == re.findall(r"(?s)<style.*?</style>", html)


def test_a_users_text_stays_as_it_is():
    page = '<span class="path">a --size.png</span><p>&lt;b&gt; needs --size</p>'
    assert report_for_browser(page) == page.replace("needs --size", "needs the option “Size”")
