"""Variable declarations, and the built-in ones."""

from itertools import pairwise
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from fir.indices import format_measure

Measure = Literal[
    "caidi_no_med",
    "caidi_all",
    "caidi_no_los",
    "saidi_no_med",
    "saidi_all",
    "saidi_no_los",
    "saifi_no_med",
    "saifi_all",
    "saifi_no_los",
]
MEASURES: tuple[str, ...] = get_args(Measure)
VariableKind = Literal["share", "yes_no", "amount", "category"]
Direction = Literal["unknown", "higher", "lower"]


def _validate_name(name: str) -> str:
    # "@" separates a name from its lag; Polars reads a leading "^" or "*" as a pattern.
    if not (name := name.strip()) or "@" in name or name[0] in "^*":
        raise ValueError("must not be empty, contain @, or start with ^ or *")
    return name.lower() if name.lower() in MEASURES else name


def _validate_edges(edges: list[float]) -> list[float]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("must be increasing values, such as 10 and 50")
    return edges


Name = Annotated[str, Field(max_length=100), AfterValidator(_validate_name)]
Label = Annotated[str, Field(max_length=100)]


class Declaration(BaseModel):
    """A column of the warehouse or of a file. Only the name is required."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, title="Variable")

    name: Name = Field(description="A column of the file or, with no file, of utility_years.")
    file: str = Field(
        "",
        description="A CSV, Excel or Parquet file keyed by any of utility_id, state, county and "
        "year. In a form, give its full path on the server.",
    )
    column: str = Field("", description="The file's heading, if it is not the name.")
    label: Label = Field("", description="What reports call it: share of lines underground.")
    short: Label = Field("", description="A shorter label, for charts and tables.")
    noun: Label = Field("", description="For a share, what it counts, in the plural.")
    unit: Label = Field("", description="The unit of an amount: days, dollars a customer.")
    kind: Literal["auto", VariableKind] = Field(
        "auto", description="By default, judged by its values."
    )
    better: Direction = Field(
        "unknown", description="As the outcome: which is good. If unknown, it just rises or falls."
    )
    classes: int = Field(3, ge=2, le=5, description="Its quantile classes.")
    edges: Annotated[list[float], AfterValidator(_validate_edges)] = Field(
        [], max_length=4, description="Class edges, in place of quantiles."
    )
    within_year: bool = Field(False, description="Take the quantiles within each year.")
    lags: list[Annotated[int, Field(ge=0, le=5)]] = Field(
        [], description="Its lags in years. By default the study's; for a control, 0."
    )
    threshold: float | None = Field(
        None, description="As the treatment: a utility adopts once it is above this value."
    )
    step: float | None = Field(
        None, gt=0, description="As the treatment: the rise for which the effect is stated."
    )
    letter: str = Field("", pattern="^[A-QS-Z]?$", description="Its letter in masks.")


AMI = "ami_share"
REVENUE = "revenue_per_customer"


def _declare_index(name: str) -> Declaration:
    index = name.partition("_")[0]
    return Declaration(
        name=name,
        label=format_measure(name),
        short=index.upper(),
        unit="outages a customer" if index == "saifi" else "minutes",
        kind="amount",
        better="lower",
    )


BUILT_IN = {
    declaration.name: declaration
    for declaration in (
        *map(_declare_index, MEASURES),
        Declaration(
            name=AMI,
            label="share of smart meters",
            short="AMI",
            noun="smart meters",
            kind="share",
            letter="A",
        ),
        Declaration(
            name=REVENUE,
            label="revenue per customer",
            unit="dollars",
            kind="amount",
            within_year=True,  # since dollars are nominal
            letter="S",
        ),
    )
}
