-- Every row of Distribution_Systems, with a reason if it is rejected.
with cleaned as not materialized (
    select rowid as row_index, * replace (upper(state) as state) from raw.circuits
)

select
    marked.* exclude (duplicate_reason),
    case
        when state_name is null then format('{} is no state''s code', state)
        when least(circuits, voltage_optimized_circuits) < 0 then 'circuits are negative'
    end as invalid_reason,
    coalesce(invalid_reason, duplicate_reason) as rejected_because
from mark_duplicate_rows(cleaned, '', (circuits, voltage_optimized_circuits), false) as marked
left join states using (state)
