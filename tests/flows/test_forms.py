import pytest

from flows.forms import add_choices
from flows.whatif import whatif

pytestmark = pytest.mark.slow


def test_form_offers_only_the_levels_of_stored_runs(home):
    schema = whatif.parameters.model_dump()
    assert "middle" not in schema["definitions"]["GroupComparison"]["properties"]["history"]["enum"]
    fields = add_choices(schema, home)["definitions"]["GroupComparison"]["properties"]
    assert fields["history"]["enum"] == ["any", "low", "high"]
    assert fields["revenue"]["enum"] == ["any", "low", "middle", "high"]
