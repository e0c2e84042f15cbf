-- The counties that Service_Territory names, each under the spelling that it uses most.
with spellings as (
    select state, county, county_key, count(*) as use_count
    from stg_county_rows
    where rejected_because is null
    group by all
)

select
    state,
    first(county order by county = upper(county), use_count desc, county) as county,
    county_key
from spellings
group by state, county_key
order by all
