-- A row for each utility, state, year and county that it serves, in the final workbooks. Also
-- without a Reliability filing.
select utility_id, state, county_rows.year, counties.county, utility_name
from stg_county_rows as county_rows
join counties using (state, county_key)
join raw.workbooks as file using (workbook_id)
where rejected_because is null and file.release = 'final'
order by utility_id, state, county_rows.year, counties.county
