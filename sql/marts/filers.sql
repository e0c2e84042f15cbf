-- The years in which each utility filed Reliability in a state, and whether it still does.
with spans as (
    select utility_id, state, min(year) as first_year, max(year) as last_year
    from utility_years
    group by all
),

territory_spans as (select utility_id, state, max(year) as last_territory_year from service_territories group by all)

select
    utility_id, state, first_year, last_year,
    last_year = max(last_year) over () as still_files,
    last_territory_year = max(last_territory_year) over () as still_serves
from spans
left join territory_spans using (utility_id, state)
order by utility_id, state
