-- A row for each year and standard, for the 50 states and DC, weighted as EIA does.
select * exclude (state)
from stg_area_years
where state = 'US'
order by year, standard
