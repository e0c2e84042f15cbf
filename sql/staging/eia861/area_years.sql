-- The indices, meters and sales of each state and of the nation (state 'US'), by standard.
with indices as (
    select
        year, state, standard,
        max(figure) filter (measure = 'saidi_all') as saidi_all,
        max(figure) filter (measure = 'saifi_all') as saifi_all,
        max(figure) filter (measure = 'saidi_no_med') as saidi_no_med,
        max(figure) filter (measure = 'saifi_no_med') as saifi_no_med,
        max(figure) filter (measure = 'saidi_no_los') as saidi_no_los,
        max(figure) filter (measure = 'saifi_no_los') as saifi_no_los,
        max(utilities) filter (measure = 'saidi_all') as utilities,
        max(customers) filter (measure = 'saidi_all') as customers,
        max(customers) filter (measure = 'saidi_no_med') as customers_no_med,
        max(customers) filter (measure = 'saidi_no_los') as customers_no_los
    from stg_weighted_indices
    group by all
),

meter_totals as (
    select
        year, coalesce(state, 'US') as state,
        sum(ami_meters)::bigint as ami_meters,
        sum(meters)::bigint as meters
    from stg_meters
    where in_totals and not behind_the_meter
    group by grouping sets ((year, stg_meters.state), (year))
),

-- Part C repeats Part B's customers, so those are excluded.
sales_totals as (
    select
        year, coalesce(state, 'US') as state,
        exact_sum(revenue_thousand_usd) / 1000 as revenue_million_usd,
        (sum(customers) filter (part <> 'C' and not behind_the_meter))::bigint as total_customers
    from stg_sales
    where in_totals
    group by grouping sets ((year, stg_sales.state), (year))
),

residential_prices as (
    select
        year, state,
        100 * revenue_usd / nullif(1000 * sales_mwh, 0) as residential_cents_per_kwh,
        revenue_usd / nullif(customers, 0) as residential_bill_usd
    from stg_area_classes
    where customer_class = 'residential'
),

areas as (
    select year, state from indices
    union
    select year, state from meter_totals
    union
    select year, state from sales_totals
)

select
    year, state, standard,
    saidi_all, saifi_all, saidi_all / nullif(saifi_all, 0) as caidi_all,
    saidi_no_med, saifi_no_med, saidi_no_med / nullif(saifi_no_med, 0) as caidi_no_med,
    saidi_no_los, saifi_no_los, saidi_no_los / nullif(saifi_no_los, 0) as caidi_no_los,
    utilities, customers, customers_no_med, customers_no_los, total_customers,
    -- Reliability and Sales count customers in different ways, so the ratio can exceed 1.
    if(customers > total_customers, 1, customers / nullif(total_customers, 0)) as coverage,
    ami_meters, meters, ami_meters / nullif(meters, 0) as ami_share,
    revenue_million_usd, residential_cents_per_kwh, residential_bill_usd
from areas
cross join (values ('any'), ('ieee')) as standards (standard)
left join indices using (year, state, standard)
left join meter_totals using (year, state)
left join sales_totals using (year, state)
left join residential_prices using (year, state)
