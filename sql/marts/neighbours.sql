-- For each filing, the other utilities that filed that year and serve any of the same counties.
with territories as (
    select utility_id, state, year, county, count(*) over (partition by utility_id, state, year) as counties
    from service_territories
    semi join utility_years using (utility_id, state, year)
)

select
    utility.utility_id, state, year, neighbor.utility_id as neighbour_id,
    count(*)::integer as shared_counties,
    count(*) / utility.counties as county_share,
    count(*) / neighbor.counties as neighbour_county_share
from territories as utility
join territories as neighbor using (state, year, county)
where utility.utility_id <> neighbor.utility_id
group by utility.utility_id, state, year, neighbor.utility_id, utility.counties, neighbor.counties
order by utility.utility_id, state, year, neighbour_id
