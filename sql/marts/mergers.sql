-- Mergers and acquisitions. EIA names the other party in text only, so no histories are joined.
select
    utility_id, merger.year, utility_name,
    try_strptime(merged_on, ['%m/%d/%Y', '%Y-%m-%d', '%Y-%m-%d %H:%M:%S'])::date as merged_on,
    -- "See footnotes" and similar placeholders are not company names.
    if(
        regexp_full_match(columns('merged_with|new_parent'), '(?i)\W*((please )?see\b.*|n/?a|none|0)\W*'),
        null, columns('merged_with|new_parent')
    ),
    file.name as workbook, sheet, sheet_row
from raw.mergers as merger
join raw.workbooks as file using (workbook_id)
where file.release = 'final'
order by utility_id, merger.year, sheet_row
