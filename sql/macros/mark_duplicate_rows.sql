-- The rows of `source` with `is_conflicting` and `duplicate_reason`. A row's key is its workbook_id,
-- utility_id, state and `subkey`. Of duplicates with equal `figures`, the lowest row_index is kept.
-- If they differ, all of the utility's rows in the state conflict: the rest would be a partial sum.
create or replace macro mark_duplicate_rows(source, subkey, figures, is_exempt) as table
with keyed as not materialized (select *, subkey as row_subkey from query_table(source)),

duplicates as (
    select
        workbook_id, utility_id, state, row_subkey,
        min(row_index) as first_index,
        min(hash(figures)) <> max(hash(figures)) as differs
    from keyed
    where not is_exempt
    group by all
    having count(*) > 1
),

conflicts as (select distinct workbook_id, utility_id, state, differs from duplicates where differs)

select
    keyed.* exclude (row_index, row_subkey),
    conflicts.differs is true as is_conflicting,
    get_duplicate_reason(row_index > first_index, is_conflicting) as duplicate_reason
from keyed
left join duplicates using (workbook_id, utility_id, state, row_subkey)
left join conflicts using (workbook_id, utility_id, state)
