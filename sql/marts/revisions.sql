-- How each re-issued workbook differs from the issue that it replaced, in the columns that are read.
-- Going back to either issue of a pair undoes the pair's revisions, so none is listed twice.
select
    revision.workbook_id, later.year, later.kind, later.loaded_at,
    earlier.sha256 as old_sha256, later.sha256 as new_sha256,
    utility_id, utility_name, state, change, field, old_value, new_value, sheet, sheet_row
from raw.revisions as revision
join raw.workbooks as later on later.workbook_id = revision.workbook_id
join raw.workbooks as earlier on earlier.replaced_by = revision.workbook_id
where not exists (
    from raw.workbooks as reloaded
    where reloaded.workbook_id > later.workbook_id and reloaded.sha256 in (earlier.sha256, later.sha256)
)
order by revision.workbook_id, utility_id, state, sheet, sheet_row, field
