# The deployments of `fir serve`, for your own Prefect server and a process work pool "gridfir"
# whose workers have gridfir installed. docs/running.md has the steps:
#
#   FIR_HOME=/srv/gridfir FIR_SOURCE=eia \
#     prefect --no-prompt deploy --all --prefect-file deployments/prefect.yaml

name: gridfir
pull: [] # the flows are imported from the installed package

definitions:
  work_pool: &work_pool
    name: gridfir
    job_variables:
      env:
        FIR_HOME: "{{ $FIR_HOME }}"
        DO_NOT_TRACK: "1"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
        PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: "false"

deployments:
  - name: refresh
    entrypoint: flows.refresh.refresh
    description: Look for a new release. If there is one, ingest it, run the study and build the report.
    tags: [gridfir]
    work_pool: *work_pool
    parameters:
      source: "{{ $FIR_SOURCE }}"
    schedules:
      - slug: daily-september-to-december
        cron: "17 18 * 9-12 *"
        timezone: America/New_York
      - slug: weekly-january-to-august
        cron: "17 18 * 1-8 1"
        timezone: America/New_York

  - name: ingest
    entrypoint: flows.ingest.ingest
    description: Load EIA-861 workbooks into the warehouse, without analyzing them.
    tags: [gridfir]
    work_pool: *work_pool
    parameters:
      source: "{{ $FIR_SOURCE }}"

  - name: analyze
    entrypoint: flows.analyze.analyze
    description: Ask a question of the data that is already loaded. Other settings make a side study.
    tags: [gridfir]
    work_pool: *work_pool

  - name: report
    entrypoint: flows.report.report
    description: Build the report, for the nation or for one state, from results that are already stored.
    tags: [gridfir]
    work_pool: *work_pool

  - name: what-if
    entrypoint: flows.whatif.whatif
    description: Compare groups of utilities at two levels of a study's treatment, such as smart meters.
    tags: [gridfir]
    work_pool: *work_pool

  - name: case
    entrypoint: flows.case.case
    description: "Write an exhibit on one utility for a rate case: a summary, figures, tables and sources."
    tags: [gridfir]
    work_pool: *work_pool
