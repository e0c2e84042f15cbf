import re
from pathlib import Path

import pytest

from fir.errors import FirError
from fir.study.declarations import Declaration
from fir.study.settings import StudySettings, Sweep, load_settings


def test_overrides_take_precedence_over_the_file(tmp_path):
    file = tmp_path / "study.toml"
    text = 'seed = 4\ndraws = 500\n[sweep]\nsubsets = ["over_100k"]\nexclusions = "out.csv"\n'
    file.write_text(text, encoding="utf-8-sig")
    settings = load_settings(file, draws="199", sweep={"draws": 99})
    assert (settings.seed, settings.draws) == (4, 199)
    assert (settings.sweep.subsets, settings.sweep.draws) == (["over_100k"], 99)
    assert settings.sweep.exclusions == str(tmp_path / "out.csv")


def test_shorter_lags_shorten_the_default_rule_mask():
    assert StudySettings().rule_inputs == ["R1", "S1", "A2", "A3"]
    assert StudySettings(max_lag=2).rule_inputs == ["R1", "S1", "A2"]
    assert StudySettings(max_lag=1).rule_inputs == ["R1", "S1", "A1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("draw = 5", "draw: there is no such setting"),
        ("draws = 5", "draws: Input should be greater than or equal to 99"),
        ("ami_edges = [33, 66]", "increasing shares between 0 and 1"),
        ('rule_mask = ["R0", "A1"]', "holds R0"),
        ('rule_mask = ["R1"]', "needs an input of the treatment"),
        ('[sweep]\noutcomes = ["caidi"]', "sweep.outcomes.0"),
        ("seed = ", "line 1"),
        ('controls = ["ami_share"]', "ami_share is named twice"),
        ('group = "state MI"', "like 'state = MI, OH'"),
        ('name = "Main"', "choose another name"),
        ('[[variables]]\nname = "x"\nfiel = "x.csv"', "variables.0.fiel: there is no such"),
        ("outcome = 5", "Setting outcome: Input should be a valid string"),
    ],
)
def test_invalid_file_error_names_the_file_and_the_problem(tmp_path, text, message):
    file = tmp_path / "study.toml"
    file.write_text(text + "\n")
    with pytest.raises(FirError, match=rf"study\.toml.*{message}") as raised:
        load_settings(file)
    assert raised.value.location.file == str(file)


def test_the_manual_names_every_setting():
    docs = Path(__file__).parents[2] / "docs"
    manual = (docs / "questions.md").read_text() + (docs / "method.md").read_text()
    for model in (StudySettings, Sweep, Declaration):
        assert [
            key for key in model.model_fields if not re.search(rf"`{key}`|\n{key} =", manual)
        ] == []


def test_each_variable_gets_a_distinct_letter():
    declarations = [{"name": "storms"}, {"name": "rain"}, {"name": "age", "letter": "S"}]
    letters = StudySettings(variables=declarations, controls=["storms"]).letters
    assert (letters["caidi_no_med"], letters["ami_share"], letters["age"]) == ("R", "A", "S")
    assert len(set(letters.values())) == len(letters) == 6
