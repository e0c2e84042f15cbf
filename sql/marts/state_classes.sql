-- A row for each state, year and customer class, totalled as EIA does.
select state, year, customer_class, customers, sales_mwh, revenue_usd
from stg_area_classes
where state <> 'US'
order by all
