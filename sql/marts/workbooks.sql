-- The workbooks in use, one for each kind and year. Rows read = rows kept + rows rejected.
with accepted_counts as (
    select workbook_id, count(*) as rows_kept
    from source_rows
    anti join stg_rejections using (workbook_id, sheet, sheet_row)
    group by all
),

rejected_counts as (select workbook_id, count(*) as rows_rejected from rejected_rows group by all)

select
    workbook_id, year, kind, release, name, origin, sha256, simulated, loaded_at, rows_read,
    coalesce(rows_kept, 0)::integer as rows_kept,
    coalesce(rows_rejected, 0)::integer as rows_rejected
from raw.workbooks
left join accepted_counts using (workbook_id)
left join rejected_counts using (workbook_id)
where replaced_by is null
order by year, kind
