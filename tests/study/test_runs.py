"""Selection of the home's main study."""

import pytest

from fir.errors import FirError
from fir.store import publish
from fir.stored_runs import store_run
from fir.study.runs import (
    archive_user_files,
    build_run_name,
    choose_refresh_settings,
    determine_role,
    find_main_study,
    find_previous_study,
    get_main_settings,
    load_study,
    strip_file_paths,
)
from fir.study.settings import StudySettings

DEFAULT, COOPERATIVES = StudySettings(), StudySettings(subset="cooperative")


@pytest.fixture
def store_study(home):
    """Store a run with the given settings and the demo's figures."""
    summary = load_study(home).summary

    def store_study(settings, role=None):
        inputs = summary["inputs"] | {"out.csv": "f00d"}
        archive_user_files(home, settings, inputs)
        role = role or determine_role(home, settings)
        stored = {"settings": strip_file_paths(settings).model_dump(mode="json"), "inputs": inputs}
        return store_run(home, build_run_name(settings, role), role, summary | stored, {})

    return store_study


def test_side_study_does_not_replace_the_main_study(home, store_study):
    main = store_study(DEFAULT)
    side_ids = [
        store_study(s) for s in (COOPERATIVES, StudySettings(seed=1), StudySettings(name="Mine"))
    ]
    assert find_main_study(home).run_id == load_study(home, "MAIN").run_id == main
    assert [load_study(home, name).run_id for name in ("cooperative", "seed-1", "mine")] == side_ids
    assert get_main_settings(home) == DEFAULT
    with pytest.raises(FirError, match=r"no run 'coop'.*'cooperative', 'default'"):
        load_study(home, "coop")


def test_published_study_is_refreshed_from_its_archived_file(home, store_study, tmp_path):
    (tmp_path / "out.csv").write_text("utility_id\n900001\n")
    published = store_study(StudySettings(exclusions=str(tmp_path / "out.csv")), "published")
    (tmp_path / "out.csv").unlink()
    store_study(DEFAULT)
    assert find_main_study(home).run_id == published
    settings, role = choose_refresh_settings(home, DEFAULT)
    assert (role, settings) == ("published", get_main_settings(home))
    assert load_study(home, store_study(settings)).is_main
    assert (home.directory / settings.exclusions).read_text() == "utility_id\n900001\n"


def test_served_settings_apply_only_while_passed(home, store_study):
    store_study(*choose_refresh_settings(home, COOPERATIVES))
    assert get_main_settings(home) == COOPERATIVES
    assert choose_refresh_settings(home, DEFAULT) == (DEFAULT, "default")


def test_previous_study_has_the_same_question(home, store_study):
    first = find_main_study(home).run_id
    side, rerun, side_rerun = (
        store_study(COOPERATIVES),
        store_study(DEFAULT),
        store_study(COOPERATIVES),
    )
    assert find_previous_study(load_study(home, side)) is None
    assert find_previous_study(load_study(home, rerun)).run_id == first
    assert find_previous_study(load_study(home, side_rerun)).run_id == side


def test_study_is_stale_after_other_workbooks_are_loaded(home):
    assert not find_main_study(home).is_behind
    with publish(home) as db:
        db.execute("update workbooks set sha256 = 'another' where year = 2024")
    assert find_main_study(home).is_behind


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"outcome": "saidi_all", "standard": "ieee", "draws": 99}, "saidi_all-ieee"),
        ({"group": ["state = MI, OH", "customers < 5000"]}, "state-MI-OH-customers-under-5000"),
        ({"leave_out_flagged": True, "max_lag": 2}, "leave_out_flagged-max_lag-2"),
    ],
)
def test_default_run_name_is_built_from_the_settings(settings, name):
    assert build_run_name(StudySettings(**settings)) == name
