-- The workbooks that would complete the years that have Reliability filings.
with current_finals as (from raw.workbooks where replaced_by is null and release = 'final')

select year, kind, contents as gives
from (select year from current_finals where kind = 'Reliability')
cross join (from raw.file_kinds where contents is not null)
anti join (from current_finals where not partly_read) using (year, kind)
order by all
