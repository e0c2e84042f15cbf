from functools import partial

import pytest

from fir.errors import Command, FirError, Option
from flows.deployments import build_deployments
from flows.form_hints import FORM_FIELDS, format_form_reference


@pytest.mark.parametrize(
    ("deployment", "reference", "expected"),
    [
        ("report", Command("ingest"), "the deployment `ingest`"),
        ("report", Command("run", source="demo"), "the deployment `refresh` with `source` = demo"),
        (
            "case",
            Command("analyze", outcome="saidi_all", same_year=True),
            "the deployment `analyze` with `outcome` = saidi_all and `same_year`",
        ),
        ("case", Command("utility"), "`fir utility`"),
        ("case", Command("whatif", state="MI"), None),
        ("ingest", Option("override_gate", ["keys", "ranges"]), "`override_gates` = keys, ranges"),
        ("refresh", Option("source", "demo"), "`source` = demo"),
        ("refresh", Option("early_release"), "`early_release` in the deployment `ingest`"),
        ("report", Option("state"), "`state`"),
        ("ingest", Option("home"), None),
    ],
)
def test_reference_is_formatted_for_the_form(deployment, reference, expected):
    assert format_form_reference(deployment, reference) == expected


@pytest.mark.parametrize("deployment", ["case", "what-if"])
def test_hint_is_omitted_if_the_form_lacks_its_field(deployment):
    error = FirError("/data/a--b/--c.xlsx is damaged.", t"Set {Option('state')}.")
    assert error.render(partial(format_form_reference, deployment)) == error.message


def test_form_fields_match_the_flows():
    expected = {}
    for deployment in build_deployments("demo", {}):
        schema = deployment._parameter_openapi_schema
        models = [schema.definitions.get(name, {}) for name in ("StudySettings", "GroupComparison")]
        nested = (name for model in models for name in model.get("properties", ()))
        expected[deployment.name] = {*schema.properties, *nested}
    assert expected == FORM_FIELDS
