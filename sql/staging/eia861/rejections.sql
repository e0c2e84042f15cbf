-- The rejected data rows of every kind of workbook.
with all_rows as (
    from stg_reliability_rows
    union all by name
    from stg_meter_rows
    union all by name
    from stg_sales_rows
    union all by name
    from stg_circuit_rows
    union all by name
    from stg_county_rows
)

select
    workbook_id, sheet, sheet_row, utility_id, utility_name, state,
    is_conflicting, invalid_reason, rejected_because
from all_rows
where rejected_because is not null
