import typer
from typer.testing import CliRunner

from fir.study.settings import StudySettings, Sweep, load_settings
from flows.cli.flow_commands import add_study_flags


def parse_settings(*flags, file=None):
    app, parsed = typer.Typer(), []

    @app.command()
    @add_study_flags
    def command(overrides):
        parsed.append(load_settings(file, **overrides))

    CliRunner().invoke(app, flags, catch_exceptions=False)
    return parsed[0]


def test_no_flags_give_the_default_study():
    assert parse_settings() == StudySettings()


def test_flags_of_every_type_override_the_file(tmp_path):
    file = tmp_path / "study.toml"
    file.write_text("seed = 1\nleave_out_flagged = true\n[sweep]\ndraws = 199\n")
    flags = "--seed 2 --same-year --standard IEEE --ami-edges 0.2,0.8 --sweep-max-lags 1,2"
    flags += " --sweep-ami-edges 0.5 --sweep-ami-edges 0.1,0.9"

    assert parse_settings(*flags.split(), "--sweep-outcomes", "", file=file) == StudySettings(
        seed=2,
        leave_out_flagged=True,
        same_year=True,
        standard="ieee",
        ami_edges=[0.2, 0.8],
        sweep=Sweep(draws=199, max_lags=[1, 2], ami_edges=[[0.5], [0.1, 0.9]], outcomes=[]),
    )


def test_negated_flags_override_the_file(tmp_path):
    file = tmp_path / "study.toml"
    file.write_text("same_year = true\n[sweep]\nleave_out_flagged = true\n")
    flags = "--no-same-year", "--no-sweep-leave-out-flagged", "--group", "state=MI, OH"
    assert parse_settings(*flags, file=file) == StudySettings(group=["state = MI, OH"])
