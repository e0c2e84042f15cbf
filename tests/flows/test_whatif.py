import pytest

from fir.study.group_comparison import GroupComparison
from flows.whatif import whatif
from tests.flows.harness import read_latest_results

pytestmark = pytest.mark.slow


def test_artifact_has_the_verdict_before_the_comparison(api, home):
    text = whatif(GroupComparison(history="high"))

    assert text.startswith("Among all utilities")
    markdown = api.get_artifacts(api.list_runs()[0])["what-if"]
    assert "| poor |" in markdown
    assert markdown.index(read_latest_results(home)["verdict"]["headline"]) < markdown.index(
        "Among all"
    )
