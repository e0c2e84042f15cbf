"""The data checks, or gates, that run before a warehouse is published.

Each query in sql/checks selects its findings as `year`, `finding` and `stops`. A finding with
`stops` fails the load; any other is only recorded. An override permanently accepts the current
findings of a gate, but not future ones.
"""

from collections.abc import Collection
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from fir.errors import FirError, Option
from fir.warehouse.sql_files import load_queries

_MAX_REPORTED_FINDINGS = 5  # per gate


@dataclass(frozen=True)
class Check:
    gate: str
    description: str
    status: str  # "passed", "noted", "overridden" or "failed"
    findings: list[str]


class GateError(FirError):
    """A gate failed. `checks` has every gate's result, and `years` the years that failed."""

    def __init__(self, checks: list[Check], years: set[int]) -> None:
        failure_messages = {query.name: query.failure for query in load_queries("checks")}
        lines = ["The new data failed its checks, so nothing was changed."]
        failed_checks = [check for check in checks if check.status == "failed"]
        for check in failed_checks:
            lines.append(f"{check.gate}: {failure_messages[check.gate]}")
            lines += [f"  - {finding}" for finding in check.findings[:_MAX_REPORTED_FINDINGS]]
            if omitted := check.findings[_MAX_REPORTED_FINDINGS:]:
                lines.append(f"  - and {len(omitted)} more")
        option = Option("override_gate", [check.gate for check in failed_checks])
        super().__init__(
            "\n".join([*lines, "Correct the workbooks."]),
            t"If you have verified that they are correct, set {option}.",
        )
        self.checks, self.years = checks, years


def list_gate_names() -> list[str]:
    return [query.name for query in load_queries("checks")]


def validate_gate_names(names: Collection[str]) -> None:
    gates = list_gate_names()
    if unknown := sorted(set(names) - set(gates)):
        raise FirError(f"There is no gate {unknown[0]!r}. The gates are {', '.join(gates)}.")


def run_checks(db: DuckDBPyConnection, override_gates: Collection[str] = ()) -> None:
    """Check the models that this connection built, and store the results or raise GateError."""
    accepted_findings = {
        check.gate: check.findings for check in read_checks(db) if check.status == "overridden"
    }
    checks, failed_years = [], set()
    for query in load_queries("checks"):
        rows = db.execute(
            f"select year || ': ' || finding, stops, year from ({query.text}) order by all"
        ).fetchall()
        findings = [finding for finding, _, _ in rows]
        blocking = {finding: year for finding, stops, year in rows if stops}
        status = "overridden" if blocking else "noted" if findings else "passed"
        new_findings = blocking.keys() - accepted_findings.get(query.name, [])
        if new_findings and query.name not in override_gates:
            status, findings = "failed", sorted(new_findings)
            failed_years |= {blocking[finding] for finding in findings}
        checks.append(Check(query.name, query.description, status, findings))
    if failed_years:
        raise GateError(checks, failed_years)
    db.execute("delete from checks")
    db.executemany(
        "insert into checks (gate, description, status, findings) values (?, ?, ?, ?)",
        [(check.gate, check.description, check.status, check.findings) for check in checks],
    )


def read_checks(db: DuckDBPyConnection) -> list[Check]:
    rows = db.execute("select gate, description, status, findings from checks order by gate")
    return [Check(*row) for row in rows.fetchall()]
