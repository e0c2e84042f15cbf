-- No national total jumps so far from the year before that a shifted column or a changed unit is
-- the likely cause.
-- Failure: A national total jumps from one year to the next, as if a column had moved or changed its unit.
with limits (measure, kind, factor) as (
    values
        ('saidi_all', 'Reliability', 5),  -- one hurricane season can double it
        ('saifi_all', 'Reliability', 3),  -- a few filers' errors doubled it in 2013's old layout
        ('saidi_no_med', 'Reliability', 2),
        ('saifi_no_med', 'Reliability', 3),
        ('customers', 'Reliability', 1.5),
        ('ami_meters', 'Advanced_Meters', 2),
        ('meters', 'Advanced_Meters', 1.5),
        ('revenue_million_usd', 'Sales_Ult_Cust', 1.5),
        ('total_customers', 'Sales_Ult_Cust', 1.5)
),

totals as (
    unpivot (
        select year, columns(* exclude (year, standard))::double from national_years where standard = 'any'
    ) on columns(* exclude (year)) into name measure value total
),

-- An emptied column counts as a fall to zero. An extract under 200 rows is skipped.
changes as (
    select
        year, measure, factor,
        coalesce(total, 0) as current_total,
        lag(current_total) over years as previous_total,
        lag(year) over years as previous_year
    from workbooks
    join limits using (kind)
    left join totals using (year, measure)
    where release = 'final' and rows_kept >= 200
    window years as (partition by measure order by year)
)

select
    year,
    format('{} is {:,.2f}, but was {:,.2f} in {}', measure, current_total, previous_total, previous_year) as finding,
    true as stops
from changes
-- Each missing year in between raises the limit by 10%.
where previous_total is not null
    and greatest(current_total, previous_total) > least(current_total, previous_total) * factor * 1.1 ^ (year - previous_year - 1)
