-- Each row that was read but not kept, with the reason.
with rejected as (
    select workbook_id, sheet, sheet_row, reason, content, false as is_data from raw.notes
    union all
    select
        workbook_id, sheet, sheet_row, rejected_because, concat_ws(' ', utility_id, utility_name, state),
        is_conflicting is true or invalid_reason is not null
    from stg_rejections
)

select workbook_id, file.year, file.name as workbook, sheet, sheet_row, reason, content, is_data
from rejected
join raw.workbooks as file using (workbook_id)
order by file.year, workbook, sheet, sheet_row
