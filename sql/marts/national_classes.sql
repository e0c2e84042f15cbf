-- A row for each year and customer class, for the 50 states and DC, totalled as EIA does.
select year, customer_class, customers, sales_mwh, revenue_usd
from stg_area_classes
where state = 'US'
order by all
