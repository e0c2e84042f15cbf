from flows.history import RunHistory
from flows.server.report_routes import render_report_list


def render_page(root):
    return " ".join(render_report_list(root).body.decode().split())


def test_page_without_reports_shows_the_last_run(tmp_path):
    history = RunHistory(tmp_path)
    assert "The first refresh is about to start" in render_page(tmp_path)
    history.start("1", "refresh", "Refresh from EIA")
    assert "Refresh from EIA</a> has been running" in render_page(tmp_path)
    history.end("1", "refresh", "", "Failed", "The source <x> does not exist.")
    assert "The source &lt;x&gt; does not exist." in render_page(tmp_path)


def test_page_lists_each_finished_report_once(tmp_path):
    reports = tmp_path / "reports"
    for name in ("main", "side #1", ".building", "../demo/reports/first"):
        (reports / name).mkdir(parents=True)
        (reports / name / "index.html").write_text(f"<title>Of {name} &amp; more</title>")
    (reports / "latest").symlink_to("main")
    page = render_page(tmp_path)
    assert page.count("<li>") == 3
    assert '"/reports/latest/">Of main &amp; more</a> <strong>(latest)' in page
    assert '"/reports/side%20%231/"' in page
    assert '"/demo/reports/first/"' in page
