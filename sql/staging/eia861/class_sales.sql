-- Final sales with a row for each customer class. An empty class is zero, unless all are empty.
-- Decimals make sums independent of the row order.
with by_class as (
    from stg_sales
    unpivot include nulls ((class_customers, class_mwh, class_revenue) for customer_class in (
        (residential_customers, residential_sales_mwh, residential_revenue_thousand_usd)
            as residential,
        (commercial_customers, commercial_sales_mwh, commercial_revenue_thousand_usd)
            as commercial,
        (industrial_customers, industrial_sales_mwh, industrial_revenue_thousand_usd)
            as industrial,
        (transportation_customers, transportation_sales_mwh, transportation_revenue_thousand_usd)
            as transportation
    ))
)

select
    utility_id, state, year, part, behind_the_meter, in_totals, customer_class,
    coalesce(class_customers, 0) as customers,
    coalesce(try_cast(class_mwh as decimal(18, 3)), 0) as sales_mwh,
    coalesce(try_cast(1000 * class_revenue as decimal(18, 2)), 0) as revenue_usd
from by_class
where release = 'final' and has_classes
