-- Every row of Advanced_Meters, with a reason if it is rejected.
with cleaned as not materialized (
    select
        rowid as row_index,
        * replace (
            upper(state) as state,
            coalesce(balancing_authority, '') as balancing_authority,
            -- In this workbook an empty cell means zero, not missing.
            coalesce(ami_meters, 0) as ami_meters,
            coalesce(amr_meters, 0) as amr_meters,
            coalesce(standard_meters, 0) as standard_meters
        )
    from raw.meters
)

select
    marked.* exclude (duplicate_reason),
    case
        when state_name is null then format('{} is no state''s code', state)
        when utility_id <> 99999 and least(ami_meters, amr_meters, standard_meters) < 0
            then 'meters are negative'
    end as invalid_reason,
    coalesce(invalid_reason, duplicate_reason) as rejected_because
from mark_duplicate_rows(
    cleaned, balancing_authority, (ami_meters, amr_meters, standard_meters),
    utility_id in (88888, 99999)  -- withheld and adjustment rows repeat by design
) as marked
left join states using (state)
