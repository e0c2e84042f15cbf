-- Sales by part: A is bundled service, B energy only, C delivery only, and D bundled service by
-- Texas retailers. Delivery_Companies repeats Part D's customers, so it is excluded from totals.
select
    sales_rows.* exclude (is_conflicting, invalid_reason, rejected_because, utility_name, sheet, sheet_row),
    file.release,
    -- Classes that are all dots, or all dots saved as 0, were not reported.
    greatest(*columns('^(res|com|ind|tra).*_(customers|usd)$')) > 0
        or least(*columns('^(res|com|ind|tra).*_(customers|usd)$')) < 0 as has_classes,
    lower(ownership) is not distinct from 'behind the meter' as behind_the_meter,
    file.release = 'final' and not is_territory and file.kind = 'Sales_Ult_Cust' as in_totals
from stg_sales_rows as sales_rows
join raw.workbooks as file using (workbook_id)
join states using (state)
where rejected_because is null
