-- Advanced_Meters by balancing authority.
select
    utility_id, state, meter_rows.year, ownership, ami_meters,
    -- The workbook's own total is empty for short-form filers in 2013 and 2014.
    ami_meters + amr_meters + standard_meters as meters,
    file.release,
    -- Rooftop solar firms serve customers that a utility already counts.
    lower(ownership) is not distinct from 'behind the meter' as behind_the_meter,
    file.release = 'final' and not is_territory as in_totals
from stg_meter_rows as meter_rows
join raw.workbooks as file using (workbook_id)
join states using (state)
where rejected_because is null
