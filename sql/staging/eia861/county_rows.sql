-- Every row of Service_Territory, with a reason if it is rejected.
with spellings as (
    select county, county_key(county) as county_key from (select distinct county from raw.counties)
),

keyed as (
    select raw_rows.* replace (upper(state) as state), county_key
    from raw.counties as raw_rows
    left join spellings using (county)
),

duplicates as (
    select workbook_id, utility_id, state, county_key, min(sheet_row) as first_row
    from keyed
    group by all
    having count(*) > 1
)

select
    keyed.*,
    case
        when state_name is null then format('{} is no state''s code', state)
        when county_key is null or county_key < 'a' then 'the county has no name'
    end as invalid_reason,
    case
        when invalid_reason is not null then invalid_reason
        when county_key = 'notapplicable' then 'names no county'
        when sheet_row > first_row then 'repeats a utility and county'
    end as rejected_because
from keyed
left join states using (state)
left join duplicates using (workbook_id, utility_id, state, county_key)
