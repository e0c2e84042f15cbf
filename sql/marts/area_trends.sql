-- The indices of each state and of the nation with their averages and changes, by standard and
-- events counted.
with cutoffs as (
    select
        coalesce(state, 'US') as state, year, trends.standard, events,
        -- Only filers under another standard report a cutoff; IEEE's is five minutes.
        sum(if(trends.standard = 'any' and events <> 'no_los' and momentary_cutoff <> '5 minutes', customers, 0))
            / nullif(sum(customers), 0) as other_cutoff_share
    from utility_trends as trends
    join utility_years using (utility_id, state, year)
    where saidi is not null
    group by grouping sets ((trends.state, year, trends.standard, events), (year, trends.standard, events))
),

customers as (
    select state, year, standard, measure[7:] as events, weighted.customers as covered_customers, total_customers
    from stg_weighted_indices as weighted
    join stg_area_years using (state, year, standard)
    where measure like 'saidi%'
)

select
    trends.* exclude (utility_id),
    -- Reliability and Sales count customers in different ways, so the ratio can exceed 1.
    if(covered_customers > total_customers, 1, covered_customers / nullif(total_customers, 0)) as coverage,
    other_cutoff_share
from stg_trends as trends
left join customers using (state, year, standard, events)
left join cutoffs using (state, year, standard, events)
where utility_id is null
order by state, standard, events, year
