import errno
from pathlib import Path

from fir.report.report_directories import find_latest_report, update_latest


def test_latest_works_with_and_without_symbolic_links(tmp_path, monkeypatch):
    def raise_permission_error(*arguments, **options):
        raise OSError(errno.EPERM, "Operation not permitted")

    assert find_latest_report(tmp_path) is None
    names = {"a": True, "b": False, "c": False, "d": True}
    for name, has_links in names.items():
        (tmp_path / name / "states").mkdir(parents=True)
        (tmp_path / name / "states" / "MI.html").write_text(name)
        with monkeypatch.context() as patch:
            if not has_links:
                patch.setattr(Path, "symlink_to", raise_permission_error)
            update_latest(tmp_path / name)
        assert (tmp_path / "latest").is_symlink() is has_links
        assert (tmp_path / "latest" / "states" / "MI.html").read_text() == name
        assert find_latest_report(tmp_path) == tmp_path / name
    assert {path.name for path in tmp_path.iterdir()} == {*names, "latest"}


def test_latest_directory_of_a_copied_home_is_preserved(tmp_path):
    for name in ("latest", "new"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "index.html").write_text(name)
    update_latest(tmp_path / "new")
    assert (tmp_path / "latest").readlink().name == "new"
    assert (tmp_path / "earlier" / "index.html").read_text() == "latest"
