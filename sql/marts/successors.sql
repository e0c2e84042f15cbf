-- For a utility that has left a state, the one that took over there: in the next year it served most
-- of the same counties, and it gained about as many customers as its predecessors had.
with exits as (
    select utility_id, state, max(year) as last_year
    from service_territories
    group by all
    having last_year + 1 in (select year from service_territories)
),

exit_counties as (
    select exits.*, county, count(*) over (partition by utility_id, state) as counties
    from exits
    join service_territories using (utility_id, state)
    where year = last_year
),

overlapping as (
    select
        exit_counties.utility_id, state, last_year, candidate.utility_id as successor_id,
        count(*) / any_value(counties) as county_share
    from exit_counties
    join service_territories as candidate using (state, county)
    where candidate.year = last_year + 1
    group by all
    having county_share >= 0.7
),

customer_totals as (
    select utility_id, state, year, sum(customers) as customers from utility_classes group by all
),

-- Customer counts are annual means, so a midyear merger moves them over two years.
gains as (
    select
        overlapping.*, years_before + years_after as years,
        predecessor.customers,
        coalesce(before.customers, 0) as prior_customers,
        after.customers - prior_customers as gain,
        gain / predecessor.customers as single_ratio,
        gain / sum(predecessor.customers) over (
            partition by successor_id, overlapping.state, last_year, years_before, years_after
        ) as combined_ratio
    from overlapping
    cross join (values (0, 1), (1, 1), (0, 2)) as spans (years_before, years_after)
    join customer_totals as predecessor
        on (predecessor.utility_id, predecessor.state, predecessor.year) =
            (overlapping.utility_id, overlapping.state, last_year - years_before)
    join customer_totals as after
        on (after.utility_id, after.state, after.year) =
            (successor_id, overlapping.state, last_year + years_after)
    left join customer_totals as before
        on (before.utility_id, before.state, before.year) =
            (successor_id, overlapping.state, predecessor.year)
    where predecessor.customers > 0
)

select
    utility_id, state, last_year, successor_id, county_share,
    if(abs(single_ratio - 1) < abs(combined_ratio - 1), single_ratio, combined_ratio)::double as customer_ratio
from gains
where customer_ratio between 0.8 and 1.25
    and gain >= 0.05 * years * prior_customers  -- exclude ordinary growth
    and (utility_id, state) in (select (utility_id, state) from filers)
    and (successor_id, state) in (select (utility_id, state) from filers)
qualify row_number() over (partition by utility_id, state order by years, abs(customer_ratio - 1), successor_id) = 1
order by utility_id, state
