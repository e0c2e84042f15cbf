"""The references in a message, as the fields and deployments of Prefect's UI."""

from fir.errors import Command, Option, format_command_line
from fir.study.group_comparison import GroupComparison
from fir.study.settings import StudySettings

_SETTINGS_FIELDS = {"settings", *StudySettings.model_fields}
# By deployment. A test compares these with the flows, which cannot be imported from here.
FORM_FIELDS = {
    "refresh": {"source", "reissues", *_SETTINGS_FIELDS},
    "ingest": {"source", "early_release", "reissues", "override_gates"},
    "analyze": {"publish", "build_report", "demo", "dask", *_SETTINGS_FIELDS},
    "report": {"state", "run", "demo"},
    "what-if": {"question", "run", "demo", "utility", "cost", *GroupComparison.model_fields},
    "case": {
        *[
            "utility",
            "cost",
            "life",
            "discount_rate",
            "format",
            "peers",
            "year",
            "rates",
            "run",
            "demo",
        ]
    },
}
_DEPLOYMENT_BY_COMMAND = {"run": "refresh", "whatif": "what-if"}
_FIELD_BY_OPTION = {"override_gate": "override_gates"}


def format_form_reference(deployment: str, reference: Option | Command) -> str | None:
    """`reference` for the user of the form of `deployment`; None if no form offers it."""
    if isinstance(reference, Option):
        # Only `ingest` is a fallback: a name such as `state` differs in meaning elsewhere.
        if field := _format_field(deployment, reference):
            return field
        field = _format_field("ingest", reference)
        return field and f"{field} in the deployment `ingest`"
    target = _DEPLOYMENT_BY_COMMAND.get(reference.name, reference.name)
    if target not in FORM_FIELDS:
        return f"`{format_command_line(reference)}`"
    fields = [text for option in reference.options if (text := _format_field(target, option))]
    if reference.arguments or len(fields) < len(reference.options):
        return None
    return f"the deployment `{target}`" + (f" with {' and '.join(fields)}" if fields else "")


def _format_field(deployment: str, option: Option) -> str | None:
    field = _FIELD_BY_OPTION.get(option.name, option.name)
    if field not in FORM_FIELDS.get(deployment, ()):
        return None
    if option.value is None or option.value is True:
        return f"`{field}`"
    values = option.value if isinstance(option.value, list | tuple) else [option.value]
    return f"`{field}` = {', '.join(map(str, values))}"
