-- Every row of Sales_Ult_Cust and Delivery_Companies, with a reason if it is rejected.
with cleaned as not materialized (
    select
        rowid as row_index,
        * replace (
            upper(state) as state,
            upper(part) as part,
            coalesce(balancing_authority, '') as balancing_authority
        )
    from raw.sales
)

select
    marked.* exclude (duplicate_reason),
    case
        when state_name is null then format('{} is no state''s code', state)
        when part is null or part not in ('A', 'B', 'C', 'D') then 'the part is not A, B, C or D'
        when utility_id <> 99999 and customers < 0 then 'customers are negative'
    end as invalid_reason,
    coalesce(invalid_reason, duplicate_reason) as rejected_because
from mark_duplicate_rows(
    cleaned, (part, balancing_authority), (revenue_thousand_usd, customers),
    utility_id in (88888, 99999)  -- withheld and adjustment rows repeat by design
) as marked
left join states using (state)
