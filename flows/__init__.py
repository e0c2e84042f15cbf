"""Orchestration: the Prefect flows, the `fir` command and its Prefect server."""

import os

# Prefect reads these at import, and every module that imports it is in this package.
TELEMETRY_OFF = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}
os.environ.update(TELEMETRY_OFF)
# Tasks already run concurrently, and idle BLAS threads spin. Child processes inherit the limit.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
