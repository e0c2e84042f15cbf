-- Few utilities, if any, are listed twice with different figures. Those are left out.
-- Failure: Many utilities are listed twice with different figures, as when two sheets are merged.
with conflicts as (
    select distinct year, kind, rows_read, utility_id, state
    from stg_rejections
    join workbooks using (workbook_id)
    where is_conflicting
)

select
    year,
    format('{} lists utility {} in {} more than once', kind, utility_id, state) as finding,
    count(*) over (partition by year, kind) > greatest(5, 0.01 * rows_read) as stops
from conflicts
