-- Sales by customer class add up to their totals, and the typical household is believable.
-- Failure: Sales by customer class look as if their columns had moved or changed their unit.
with statistics as (
    select
        year, name,
        avg((abs(list_sum(list_value(*columns('^(res|com|ind|tra).*_customers$'))) - customers)
            > 1 + 0.01 * customers)::integer) as customers_mismatch,
        avg((abs(list_sum(list_value(*columns('_sales_mwh$'))) - sales_mwh)
            > 2 + 0.01 * sales_mwh)::integer) as sales_mismatch,
        avg((abs(list_sum(list_value(*columns('_revenue_thousand_usd$'))) - revenue_thousand_usd)
            > 2 + 0.01 * revenue_thousand_usd)::integer) as revenue_mismatch,
        median(residential_customers / customers) as residential_share,
        median(100 * residential_revenue_thousand_usd / nullif(residential_sales_mwh, 0)) as cents_per_kwh,
        median(residential_sales_mwh / nullif(residential_customers, 0)) as mwh_per_household,
        avg((industrial_customers > commercial_customers)::integer) as more_industrial_share
    from stg_sales
    join (select workbook_id, name from workbooks) using (workbook_id)
    where part = 'A' and customers > 0 and residential_customers > 0 and commercial_customers > 0
        and not behind_the_meter
    group by all
    having count(*) >= 30
)

select year, format('{}: {}', name, problem) as finding, true as stops
from statistics, unnest([
    if(greatest(customers_mismatch, sales_mismatch, revenue_mismatch) > 0.2,
        format('in {:.0f}% of rows the classes do not add up to the total',
            100 * greatest(customers_mismatch, sales_mismatch, revenue_mismatch)), null),
    if(residential_share < 0.5,
        format('the median utility''s customers are {:.0f}% residential', 100 * residential_share), null),
    if(cents_per_kwh not between 3 and 100, format('the median residential price is {:.4g} cents per kWh', cents_per_kwh), null),
    if(mwh_per_household not between 2 and 50, format('the median household uses {:.4g} MWh a year', mwh_per_household), null),
    if(more_industrial_share > 0.5,
        format('{:.0f}% of utilities have more industrial customers than commercial', 100 * more_industrial_share), null)
]) as problems (problem)
where problem is not null
