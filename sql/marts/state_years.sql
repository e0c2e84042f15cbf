-- A row for each state, year and standard, weighted as EIA does.
select state, year, * exclude (state, year)
from stg_area_years
where state <> 'US'
order by state, year, standard
