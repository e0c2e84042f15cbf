-- One row for each utility, state and year of Reliability, under both standards.
select
    stg_reliability_rows.* exclude (is_conflicting, invalid_reason, rejected_because),
    file.name as workbook,
    file.release,
    coalesce(states.is_territory, false) as is_territory
from stg_reliability_rows
join raw.workbooks as file using (workbook_id)
left join states using (state)
where rejected_because is null
