"""The study's settings: one model for the CLI, the TOML file and the flow's form."""

import tomllib
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path
from string import ascii_uppercase
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from fir.errors import FirError, Location
from fir.study.declarations import AMI, BUILT_IN, REVENUE, Declaration, Measure, Name
from fir.study.group_filters import GroupFilters

MAIN_RUN_NAME = "main"  # a run name that resolves to the main study
_METHOD_KEYS = ("draws", "seed", "estimator", "effect_method", "cluster", "sweep.", "cost_rates")
_FILE_KEYS = ("exclusions", "cost_rates")


def _validate_share_edges(edges: list[float]) -> list[float]:
    if any(low >= high for low, high in pairwise([0, *edges, 1])):
        raise ValueError("must be increasing shares between 0 and 1, such as 0.25 and 0.75")
    return edges


def _validate_run_name(name: str) -> str:
    if (name := " ".join(name.split())).casefold() == MAIN_RUN_NAME or not name.isprintable():
        raise ValueError(f"choose another name; {MAIN_RUN_NAME!r} is reserved for the main study")
    return name


Standard = Literal["any", "ieee"]
Subset = Literal["all", "investor_owned", "cooperative", "municipal", "over_100k", "under_100k"]
Lag = Annotated[int, Field(ge=1, le=5)]
EffectLag = Annotated[int, Field(ge=0, le=5)]
ShareEdges = Annotated[
    list[float], Field(min_length=1, max_length=4), AfterValidator(_validate_share_edges)
]


class Sweep(BaseModel):
    """The variations under which the study is repeated. Every combination is run."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    outcomes: list[Measure] = Field(
        ["caidi_no_med", "caidi_all", "saidi_no_med", "saidi_all", "saifi_no_med", "saifi_all"],
        description="Reliability indices to try. Leave empty to skip the sweep.",
    )
    standards: list[Standard] = Field(
        ["any", "ieee"], min_length=1, description="Reporting standards to try."
    )
    max_lags: list[Lag] = Field([], description="Longest lags to try besides the study's own.")
    effect_lags: list[EffectLag] = Field(
        [], description="Delays of the effect, in years, to try besides the study's own."
    )
    ami_edges: list[ShareEdges] = Field(
        [], description="Sets of AMI class edges to try besides the study's own."
    )
    subsets: list[Subset] = Field([], description="Groups of utilities to try on their own.")
    groups: GroupFilters = Field([], description="Conditions to try on their own: region = South.")
    leave_out_flagged: bool = Field(False, description="Also try without the doubtful filings.")
    exclusions: str = Field("", description="Also try without the filings listed in this file.")
    draws: int = Field(999, ge=99, le=99_999, description="Draws for each test of the sweep.")


class StudySettings(BaseModel):
    """A question, and how to study it. The defaults ask whether smart meters shorten outages."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Annotated[str, AfterValidator(_validate_run_name)] = Field(
        "", max_length=60, description="A name for the study. By default, one from its settings."
    )
    outcome: Annotated[Measure, Field(title="Index")] | Annotated[Name, Field(title="Variable")] = (
        Field(
            "caidi_no_med",
            description="What to explain: caidi, saidi or saifi, without major events (_no_med), "
            "with them (_all) or with loss of supply removed (_no_los); or a variable.",
        )
    )
    treatment: Name = Field(AMI, description="The variable whose effect is asked about.")
    controls: list[Name] = Field([], max_length=6, description="Variables to hold fixed.")
    inputs: list[Name] = Field(
        [REVENUE], max_length=6, description="Further variables that masks may hold."
    )
    variables: list[Declaration] = Field(
        [], max_length=12, description="Your own variables, and where to read them."
    )
    group: GroupFilters = Field(
        [], description="Conditions that the utilities must meet, such as: state = MI, OH."
    )
    standard: Standard = Field("any", description="Any reporting standard, or IEEE 1366 only.")
    subset: Subset = Field(
        "all", description="The utilities to study, by ownership or by customers."
    )
    leave_out_flagged: bool = Field(False, description="Leave out the doubtful filings.")
    exclusions: str = Field(
        "",
        description="A CSV or Excel file of filings to leave out, with the column utility_id and, "
        "if wanted, state and year.",
    )

    max_lag: Lag = Field(3, description="The longest lag of each input, in years.")
    same_year: bool = Field(False, description="Also offer this year's values as inputs.")
    max_mask_size: int = Field(9, ge=1, le=17, description="The most inputs in one mask.")
    output_classes: int = Field(3, ge=2, le=5, description="Quantile classes of the outcome.")
    history_classes: int = Field(
        2, ge=2, le=3, description="Quantile classes of the outcome's own past (R)."
    )
    revenue_classes: int = Field(
        3, ge=2, le=5, description="Quantile classes of revenue per customer (S), within its year."
    )
    ami_edges: ShareEdges = Field([1 / 3, 2 / 3], description="Class edges of the AMI share (A).")
    holdout_years: int = Field(
        5, ge=1, le=10, description="How many of the last years are held out, one at a time."
    )

    rule_mask: list[Annotated[str, Field(pattern=r"^[A-Z][0-5]$")]] = Field(
        [],
        max_length=6,
        description="The rule table's inputs, each a variable's letter and a lag. By default R1 "
        "(the outcome), S1 (revenue) and the treatment at lags 2 and 3, as far as the lags reach.",
    )

    effect_lag: EffectLag = Field(
        2, description="Years from a lasting change of the treatment to the verdict's estimate."
    )
    effect_method: Literal["dynamic", "two_way"] = Field(
        "dynamic",
        description="dynamic holds whenever the effect begins. two_way is the plain regression, "
        "which assumes that it begins at exactly effect_lag.",
    )
    estimator: Literal["robust", "least_squares", "poisson"] = Field(
        "robust",
        description="The estimate behind the verdict: for the typical utility, the mean of logs, "
        "or the mean itself. A count, or an outcome with zeros, always gets poisson.",
    )
    cluster: Literal["auto", "utility", "state", "region"] = Field(
        "auto",
        description="The level at which errors are clustered. auto is the level at which the "
        "treatment varies.",
    )
    adoption_share: float = Field(
        0.5, gt=0, lt=1, description="A utility adopts once its share stays above this."
    )
    event_years: int = Field(
        4, ge=2, le=6, description="Years that the effect's path and the event study follow."
    )
    large_benefit: float = Field(
        0.05, gt=0, lt=1, description="The change in the outcome that counts as large: 0.05 is 5%."
    )

    cost_rates: str = Field(
        "", description="A file of what an outage costs a customer, in place of the cited rates."
    )

    alpha: float = Field(
        0.05, ge=0.01, le=0.2, description="The level of the tests behind the verdict."
    )
    draws: int = Field(9_999, ge=99, le=999_999, description="Draws for each permutation test.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seed of every random draw.")
    sweep: Sweep = Field(Sweep(), description="The variations under which the study is repeated.")

    @model_validator(mode="after")
    def _validate_roles(self) -> Self:
        declared_names = [variable.name for variable in self.variables]
        letters = [variable.letter for variable in self.variables if variable.letter]
        roles = [self.outcome, self.treatment, *self.controls]
        for names, problem in (
            (roles, "is named twice among the outcome, the treatment and the controls"),
            (declared_names, "is declared twice in variables"),
            (letters, "is the letter of two variables"),
        ):
            if repeated := [name for name, use_count in Counter(names).items() if use_count > 1]:
                raise ValueError(f"{repeated[0]} {problem}; list it once")
        return self

    @model_validator(mode="after")
    def _validate_rule_mask(self) -> Self:
        available = [f"{c}{lag}" for name, c in self.letters.items() for lag in self.get_lags(name)]
        if missing := [name for name in self.rule_mask if name not in available]:
            raise ValueError(
                f"rule_mask holds {', '.join(missing)}, but the variables and lags allow only "
                f"{', '.join(available)}; change rule_mask, max_lag or same_year"
            )
        if len(set(self.rule_mask)) < len(self.rule_mask):
            raise ValueError("rule_mask names an input twice; list each once")
        letter = self.letters[self.treatment]
        if not any(name[0] == letter for name in self.rule_inputs):
            example = f"{letter}{self.get_lags(self.treatment)[-1]}"
            raise ValueError(f"rule_mask needs an input of the treatment, such as {example}")
        return self

    @model_validator(mode="after")
    def _validate_file_names(self) -> Self:
        names = Counter(Path(file).name for file in self.files)
        if duplicates := [name for name, file_count in names.items() if file_count > 1]:
            raise ValueError(f"two different files are named {duplicates[0]}; rename one")
        return self

    @property
    def files(self) -> list[str]:
        """The user's files that the study reads."""
        paths = [*(getattr(self, key) for key in _FILE_KEYS), self.sweep.exclusions]
        paths += [variable.file for variable in self.variables]
        return list(dict.fromkeys(filter(None, paths)))

    def map_files(self, transform: Callable[[str], str]) -> Self:
        """The same settings with `transform` applied to each file path."""
        return self.model_validate(_map_file_paths(self.model_dump(), transform))

    def get_declaration(self, name: str) -> Declaration:
        """The user's declaration of `name`, merged over the built-in one, if any."""
        built_in = BUILT_IN.get(name, Declaration(name=name))
        study_wide: dict[str, dict[str, Any]] = {
            # Many shares are exactly 0 or 1, so quantile edges would coincide.
            AMI: {"edges": self.ami_edges},
            REVENUE: {"classes": self.revenue_classes},
        }
        declared = (v.model_dump(exclude_defaults=True) for v in self.variables if v.name == name)
        return built_in.model_copy(update=study_wide.get(name, {}) | next(declared, {}))

    @property
    def letters(self) -> dict[str, str]:
        """The mask variables and their letters. The outcome is R."""
        others = [*self.inputs, *self.controls, *(variable.name for variable in self.variables)]
        names = [n for n in dict.fromkeys(others) if n not in (self.outcome, self.treatment)]
        letters = {name: self.get_declaration(name).letter for name in (self.treatment, *names)}
        used_letters = {"R", *letters.values()}
        for name in letters:
            if not letters[name] or list(letters.values()).count(letters[name]) > 1:
                candidates = (c for c in name.upper() + ascii_uppercase if c in ascii_uppercase)
                letters[name] = next(letter for letter in candidates if letter not in used_letters)
                used_letters.add(letters[name])
        return {self.outcome: "R"} | {name: letters[name] for name in (*names, self.treatment)}

    def get_lags(self, name: str) -> list[int]:
        """A variable's lags. The outcome's start at 1."""
        if name == self.outcome:
            return list(range(1, self.max_lag + 1))
        default_lags = (
            [0] if name in self.controls else range(0 if self.same_year else 1, self.max_lag + 1)
        )
        return sorted({*(self.get_declaration(name).lags or default_lags)})

    @property
    def rule_inputs(self) -> list[str]:
        if self.rule_mask:
            return self.rule_mask
        letters = self.letters
        preferred = [(self.outcome, 1), (REVENUE, 1), (self.treatment, 2), (self.treatment, 3)]
        nearest = (
            f"{letters[name]}{min(self.get_lags(name), key=lambda available: abs(available - lag))}"
            for name, lag in preferred
            if name in letters
        )
        return list(dict.fromkeys(nearest))

    def get_differences(self, other: StudySettings) -> dict[str, tuple[Any, Any]]:
        """Each differing setting except `name`, as (this value, the other's value)."""
        a, b = (_flatten_settings(settings) for settings in (self, other))
        return {key: (value, b[key]) for key, value in a.items() if value != b[key]}

    def has_same_question(self, other: StudySettings) -> bool:
        """Whether the two differ at most in their draws, seed, estimation, sweep and rates."""
        return all(key.startswith(_METHOD_KEYS) for key in self.get_differences(other))


def load_settings(path: Path | None = None, **overrides: Any) -> StudySettings:
    """Load the TOML file at `path`, if any, and apply `overrides`."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path else {}
    except (OSError, ValueError) as error:
        message = f"{path} cannot be read as a UTF-8 TOML file: {error}."
        raise FirError(message, location=Location(str(path))) from error
    if path:
        values = _resolve_paths(values, path.parent)
    overrides = _resolve_paths(overrides, Path())
    if "sweep" in overrides and isinstance(values.get("sweep"), dict):
        overrides["sweep"] = values["sweep"] | overrides["sweep"]
    return validate_model(StudySettings, values | overrides, path, overrides)


def validate_model[SettingsModel: BaseModel](
    model: type[SettingsModel],
    values: dict[str, Any],
    file: Path | None = None,
    overridden_keys: Iterable[str] = (),
) -> SettingsModel:
    """Build `model`, or raise its first error. `overridden_keys` did not come from `file`."""
    try:
        return model(**values)
    except ValidationError as error:
        problem = error.errors()[-1 if error.errors()[0]["loc"][:1] == ("outcome",) else 0]
        path = problem["loc"][:1] if "outcome" in problem["loc"][:1] else problem["loc"]
        reason = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            reason = "there is no such setting; docs/questions.md lists them"
        location = Location(str(file)) if file and not set(overridden_keys) & set(path) else None
        prefix = f"{file}: " if location else ""
        setting = f"Setting {'.'.join(map(str, path))}: " if path else ""
        raise FirError(f"{prefix}{setting}{reason}.", location=location) from error


def _resolve_paths(table: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Make file paths absolute, since a flow may run in another working directory."""
    return _map_file_paths(table, lambda file: str((directory / Path(file).expanduser()).resolve()))


def _map_file_paths(value: Any, transform: Callable[[str], str], key: str = "") -> Any:
    if isinstance(value, Declaration | Sweep):
        value = value.model_dump()
    if isinstance(value, dict) and key != "group":
        return {name: _map_file_paths(item, transform, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_map_file_paths(item, transform) for item in value]
    return transform(str(value)) if value and key in (*_FILE_KEYS, "file") else value


def _flatten_settings(settings: StudySettings) -> dict[str, Any]:
    values = settings.model_dump(mode="json", exclude={"name"})
    sweep = values.pop("sweep")
    return values | {f"sweep.{key}": value for key, value in sweep.items()}
