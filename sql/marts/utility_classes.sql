-- A row for each utility, state, year and customer class: the customers on its wires, whether it
-- sells them the energy (Part A) or only delivers it (Part C). Also without a Reliability filing.
select
    utility_id, state, year, customer_class,
    sum(customers)::bigint as customers,
    sum(sales_mwh)::double as sales_mwh,
    sum(revenue_usd)::double as revenue_usd
from stg_class_sales
where part in ('A', 'C') and utility_id not in (88888, 99999) and not behind_the_meter
group by all
order by utility_id, state, year, customer_class
