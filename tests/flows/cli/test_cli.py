import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from hashlib import sha256
from importlib.metadata import version

import pytest

from fir.errors import Command, FirError, Option
from fir.study.analyze import ANALYSES
from fir.warehouse.home import Home
from flows.cli import format_command_reference, main
from flows.progress import SIMULATED_NOTICE
from flows.server.process import find_free_port
from tests.flows.harness import FAST_FLAGS, build_environment, read_latest_results, run_fir


@pytest.fixture
def call_main(monkeypatch, capsys):
    """Call `fir` in this process, for commands that start no flow: (status, stdout, stderr)."""

    def call_main(*arguments):
        monkeypatch.setattr(sys, "argv", ["fir", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return call_main


@pytest.mark.slow
def test_demo_and_real_runs_share_one_root(workbooks, tmp_path):
    demo = run_fir("run", "--source", "demo", *FAST_FLAGS, cwd=tmp_path)
    real = run_fir("run", "--source", workbooks, *FAST_FLAGS, cwd=tmp_path)

    root = tmp_path / "fir-data"
    assert list(tmp_path.iterdir()) == [root]
    for result, home in ((demo, Home(root, demo=True)), (real, Home(root))):
        assert result.returncode == 0, result.stderr
        results = read_latest_results(home)
        assert results["simulated"] is home.demo is (SIMULATED_NOTICE in result.stdout)
        assert results["verdict"]["text"] in " ".join(result.stdout.split())
        assert result.stdout.endswith(f"{home.reports / results['run'] / 'index.html'}\n")
        progress = [line for line in result.stderr.splitlines() if "ompil" not in line]
        assert [line.split()[0] for line in progress] == ["Loaded", "Ran", "Built"]

    with closing(sqlite3.connect(root / "prefect" / "prefect.db")) as db:
        tasks = db.execute("select name, state_name from task_run").fetchall()
    assert {state for _, state in tasks} == {"Completed"}
    for name in ("Fetch the workbooks", *ANALYSES, "Publish the report"):
        assert tasks.count((name, "Completed")) == 2
    assert (root / "prefect" / "server.log").read_text() == ""

    status = run_fir("status", FIR_HOME=str(root)).stdout
    assert SIMULATED_NOTICE not in status
    assert "Run from the demo (simulated)" in status


@pytest.mark.slow
def test_profile_server_is_used_and_an_error_is_one_line(external_server, tmp_path):
    profile = f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{external_server.url}"\n'
    (tmp_path / ".prefect").mkdir()
    (tmp_path / ".prefect" / "profiles.toml").write_text(profile)
    (tmp_path / "[bold]").mkdir()
    arguments = "ingest", "--source", "[bold]"

    result = run_fir(*arguments, cwd=tmp_path, PREFECT_HOME=str(tmp_path / ".prefect"))

    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"Error: {tmp_path}/[bold] holds no EIA-861 workbook")
    assert external_server.wait_for_run("Ingest from [bold]").state.is_failed()
    assert not (tmp_path / "fir-data" / "prefect" / "prefect.db").exists()


@pytest.mark.slow
def test_unreachable_server_is_named_in_the_error(tmp_path):
    address = f"http://127.0.0.1:{find_free_port()}/api"
    result = run_fir("ingest", "--source", "demo", "--home", tmp_path, PREFECT_API_URL=address)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert address in line
    assert "PREFECT_API_URL" in line


@pytest.mark.slow
def test_commands_without_a_flow_never_import_prefect(studied_demo, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("y,x\n" + "".join(f"{i % 3},{i % 3}\n" for i in range(60)))
    commands = [["--help"], ["status"], ["whatif"], ["compare", "main"], ["utility", "--help"]]
    commands.append(["select", str(table), "--output", "y"])
    script = (
        "import sys; from flows.cli import app\n"
        f"for command in {commands}:\n"
        "    assert not app(command, standalone_mode=False), command\n"
        "    assert 'prefect' not in sys.modules, command\n"
        "    assert 'numba' not in sys.modules or command[0] == 'select', command\n"
    )
    env = build_environment(FIR_HOME=str(studied_demo.root))
    result = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_version(call_main):
    assert call_main("--version") == (0, f"gridfir {version('gridfir')}\n", "")


def test_status_lists_years_checksums_and_runs(call_main, home, workbooks):
    _, out, _ = call_main("status", "--home", home.root)
    checksum = sha256((workbooks / "2023" / "Reliability_2023.xlsx").read_bytes()).hexdigest()
    assert ["2023", "final", checksum[:8]] in [line.split()[:3] for line in out.splitlines()]
    assert read_latest_results(home)["run"] in out


def test_whatif_labels_the_demo_as_simulated(call_main, studied_demo):
    status, out, _ = call_main("whatif", "--home", studied_demo.root, "--revenue", "ANY")
    assert status == 0
    assert out.startswith(f"{SIMULATED_NOTICE}\nMain study")
    assert out.index("In this simulated data") < out.index("Among all utilities studied")
    assert "Among utilities with" not in out


def test_compare_shows_both_verdicts(call_main, studied_demo):
    status, out, _ = call_main("compare", "default", "--home", studied_demo.root)
    assert status == 0
    assert "The settings and the data are the same." in out
    assert out.count("In this simulated data") == 2


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        (["analyze"], "There is no warehouse"),
        (["report"], "There is no warehouse"),
        (["whatif"], "There is no warehouse"),
        (["run", "--source", "demo", "--draws", "5"], "Setting draws: "),
        (["run", "--source", "demo", "--settings", "absent.toml"], "absent.toml cannot be read"),
        (["ingest", "--source", "demo", "--override-gate", "x"], "There is no gate 'x'"),
        (["serve", "--source", "demo", "--notify", "nonsense"], "--notify number 1 is not"),
    ],
)
@pytest.mark.filterwarnings("ignore:.imghdr. is deprecated")  # in Apprise
def test_invalid_arguments_are_rejected_before_a_flow_starts(
    call_main, tmp_path, arguments, sentence
):
    status, out, err = call_main(*arguments, "--home", tmp_path / "home")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert err.startswith(f"Error: {sentence}")
    assert not (tmp_path / "home").exists()


def test_unknown_state_is_rejected(call_main, home):
    status, _, err = call_main("report", "--state", "ZZ", "--home", home.root)
    assert status == 1
    assert "'ZZ' is not a state" in err


@pytest.mark.parametrize(
    ("command_name", "expected"),
    [
        ("utility", "Failed. Set --state MI. Run `fir ingest --source demo`."),
        ("analyze", "Failed. Set --same-year. Run `fir ingest --source demo`."),
        ("status", "Failed. Run `fir ingest --source demo`."),
    ],
)
def test_hint_is_omitted_if_the_command_lacks_its_flag(command_name, expected):
    error = FirError(
        "Failed.",
        t"Set {Option('state', 'MI')}.",
        t"Set {Option('same_year')}.",
        t"Run {Command('ingest', source='demo')}.",
    )
    assert error.render(partial(format_command_reference, command_name)) == expected
