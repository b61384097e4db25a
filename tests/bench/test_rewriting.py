"""The manual's marked tables and pictures are rewritten from complete figures, and nothing else is."""

import pytest
from gatemint.flow import InputError

PAGE = """Before.

<!--bench:two-->
old two
<!--/bench-->

Between.

<!--bench:three-->
old three
<!--/bench-->
"""


@pytest.fixture
def rewrite(made_up, tmp_path, monkeypatch):
    """Returns a function that rewrites a page. Of the two seeds, `two` has both and `three` has one."""
    from manual.rewriting import Picture, Table, rewrite_manual

    def rows(figures):
        return [(name, "", sum(values)) for name, values in figures.items()]

    monkeypatch.setattr("runner.conditions.processor", lambda: "Z80, 1 core")
    made_up.run("two", seeds=(0, 1))
    made_up.run("three")
    parts = []
    for name in ("two", "three"):
        jobs = made_up.jobs(name, seeds=())
        parts.append(Table(name, jobs, ("Case", "Note", "Sum"), rows))
        parts.append(Picture(f"{name}.png", jobs, lambda figures: repr(figures).encode()))
    return lambda page: rewrite_manual(page, parts, made_up.runner.stored(made_up.jobs("t*", seeds=())))


def test_only_complete_tables_and_pictures_are_rewritten(rewrite, tmp_path, capsys):
    page = tmp_path / "page.md"
    page.write_text(PAGE)
    table = "| Case | Note | Sum |\n|---|--:|--:|\n| two | | 9.0 |\n\nProcessor: Z80, 1 core."
    alone = "left alone, with 1 of 2 runs missing or stale. Run `make bench BENCHMARKS=squares`."
    for outcome in ("rewritten.", "up to date."):
        capsys.readouterr()
        rewrite(page)
        assert page.read_text() == PAGE.replace("old two", table)
        assert (tmp_path / "two.png").read_text() == "{'two': [4.0, 5.0]}"
        assert not (tmp_path / "three.png").exists()
        printed = capsys.readouterr().out.splitlines()
        assert printed == [f"two: {outcome}", f"two.png: {outcome}", f"three: {alone}", f"three.png: {alone}"]


def test_stale_figures_do_not_reach_the_manual(rewrite, tmp_path):
    (tmp_path / "page.md").write_text(PAGE)
    (tmp_path / "product/new.py").write_text("NEW = 1")
    rewrite(tmp_path / "page.md")
    assert (tmp_path / "page.md").read_text() == PAGE


def test_a_page_with_damaged_marks_is_refused_whole(rewrite, tmp_path):
    page = tmp_path / "page.md"
    for text in (PAGE.replace("bench:three", "bench:four"), PAGE.replace("<!--/bench-->", "", 1), PAGE * 2):
        page.write_text(text)
        with pytest.raises(InputError, match="must have one line <!--bench:t"):
            rewrite(page)
        assert page.read_text() == text
