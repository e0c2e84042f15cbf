"""End-to-end tests of `fir case`."""

import re
import shlex
import shutil
import subprocess

import docx
import pytest

from fir.errors import FirError
from fir.store import connect

RATES = "customer_class,minutes,usd,dollar_year\n" + "".join(
    f"{name},{minutes},{minutes},2020\n"
    for name in ("residential", "nonresidential")
    for minutes in (0, 100_000)
)


@pytest.fixture(scope="module")
def key(studied_demo):
    with connect(studied_demo) as db:
        source = "from results.rollouts semi join results.savings using (utility_id, state)"
        return "{}-{}".format(
            *db.sql(f"select utility_id, state {source} order by all").fetchall()[0]
        )


def read_paragraphs(path):
    return [paragraph.text for paragraph in docx.Document(path).paragraphs]


def read_cells(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


@pytest.mark.slow
def test_an_exhibit_is_reproduced_by_its_own_command(
    run_fir, studied_demo, key, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    terms = ["--cost", "$2.5 million", "--discount-rate", "5%"]
    run_fir(studied_demo, "case", key, *terms, "--out", "a.docx")
    text = read_paragraphs("a.docx")
    command = re.search(r"^fir (case .*)$", "\n".join(text), re.M)[1]
    assert "--cost 2500000 --life 20 --discount-rate 0.05" in command
    run_fir(studied_demo, *shlex.split(command))
    assert read_paragraphs("exhibit.docx") == text
    assert "Simulated data" in text[1]

    word = docx.Document("a.docx")
    captions = [p.text for p in word.paragraphs if p.style.name == "Caption"]
    for kind in ("Figure ", "Table ", "Table A", "Table B"):
        numbers = [int(m[1]) for c in captions if (m := re.match(rf"{kind}(\d+)\.", c))]
        assert numbers == list(range(1, len(numbers) + 1))
    assert len(captions) == len(word.tables) + len(word.inline_shapes)
    sources = re.findall(r"Source rows: ([^;]*?) (where utility_id = [^;.]*)", "\n".join(text))
    assert len(sources) > 20
    with connect(studied_demo) as db:
        for tables, where in set(sources):
            for table in re.split(", | and ", tables):
                assert db.sql(f"from {table} {where}").fetchall(), table


def test_exhibit_uses_the_users_rates(run_fir, studied_demo, key, tmp_path):
    """At a dollar a customer and minute, a year costs customers times SAIDI."""
    (rates := tmp_path / "rates.csv").write_text(RATES)
    run_fir(studied_demo, "case", key, "--rates", rates, "--out", tmp_path / "a.docx")
    word = docx.Document(tmp_path / "a.docx")
    [total] = (
        row for t in word.tables for row in read_cells(t) if row[0] == "Total, without major events"
    )
    customers, usd = (float(re.sub("[$,]", "", total[index])) for index in (1, 3))
    saidi = float(read_cells(word.tables[0])[2][1])
    assert usd == pytest.approx(customers * saidi, rel=0.01)
    assert "rates.csv (SHA-256" in " ".join(read_paragraphs(tmp_path / "a.docx"))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_the_summary_is_one_page_in_word(run_fir, studied_demo, key, tmp_path):
    run_fir(studied_demo, "case", key, "--cost", "3e6", "--out", tmp_path / "a.docx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "pdf", "a.docx"]
    subprocess.run(convert, cwd=tmp_path, check=True, capture_output=True)
    pages = subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"], text=True).split("\f")
    assert "Limits." in pages[0]
    assert pages[1].startswith("1. Its record")


def test_the_html_needs_no_script_and_passes_axe(run_fir, page, visit, axe, small_home, tmp_path):
    run_fir(small_home, "case", "1", "--out", tmp_path / "a.html")
    page.set_viewport_size({"width": 360, "height": 700})
    visit(tmp_path, "a.html")
    assert page.inner_text("h1").startswith("<script>window.hit=1</script>")
    assert page.locator("script").count() == 0 < page.locator("svg").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert axe() == []


def test_only_a_word_or_html_file_is_written(run_fir, small_home, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FirError, match=r"\.docx or \.html"):
        run_fir(small_home, "case", "2", "--out", notes)
    assert notes.read_text() == "mine"
