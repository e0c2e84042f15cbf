"""How the stages of a pipeline are run. Their order is written once, against `StageRunner`.

The library runs them as function calls, and the flows as Prefect tasks. A stage gets all its inputs
as arguments, so that the run's graph shows them.
"""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import pyarrow  # noqa: F401 (otherwise DuckDB imports it lazily, on several threads at once)

RETRY_DELAY_SECONDS = [1.0, 2.0, 4.0]


class StageRunner:
    """Runs each stage in this process. `name` labels the stage in progress messages and the UI."""

    def run[R](self, name: str, function: Callable[..., R], *arguments: Any) -> R:
        """Call `function` with `arguments`."""
        return function(*arguments)

    def run_each[R](self, stages: Mapping[str, Callable[..., R]], *arguments: Any) -> list[R]:
        """Call several `stages` concurrently, started in order, with the same `arguments`."""
        return _call_concurrently(partial(stage, *arguments) for stage in stages.values())

    def map[R](
        self,
        name: str,
        function: Callable[..., R],
        items: Iterable[Any],
        *arguments: Any,
        is_retryable: Callable[[Exception], bool] | None = None,
    ) -> list[R]:
        """Call `function(item, *arguments)` concurrently for each of `items`.

        Each call is named by `name` and `str(item)`. It is retried after each of
        `RETRY_DELAY_SECONDS` for the errors that `is_retryable` accepts.
        """

        def call_with_retries(item: Any) -> R:
            for delay in RETRY_DELAY_SECONDS:
                try:
                    return function(item, *arguments)
                except Exception as error:
                    if not (is_retryable and is_retryable(error)):
                        raise
                time.sleep(delay)
            return function(item, *arguments)

        return _call_concurrently(partial(call_with_retries, item) for item in items)


def _call_concurrently[R](calls: Iterable[Callable[[], R]]) -> list[R]:
    with ThreadPoolExecutor(os.process_cpu_count()) as executor:
        return list(executor.map(lambda call: call(), calls))
