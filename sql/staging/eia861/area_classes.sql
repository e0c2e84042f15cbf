-- Sales by class in each state and the nation (state 'US'). Part C repeats Part B's customers
-- and energy, so those are excluded.
select
    year, coalesce(state, 'US') as state, customer_class,
    sum(if(part <> 'C' and not behind_the_meter, customers, 0))::bigint as customers,
    sum(if(part <> 'C', sales_mwh, 0))::double as sales_mwh,
    sum(revenue_usd)::double as revenue_usd
from stg_class_sales
where in_totals
group by grouping sets ((year, stg_class_sales.state, customer_class), (year, customer_class))
