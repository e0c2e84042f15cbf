-- Our state indices are within 1% of EIA's State Totals sheet, where the workbook has one. A sheet
-- that EIA made from other filings, or a few states that differ, are only noted.
-- Failure: Our state indices differ from EIA's State Totals sheet as if a column had been misread.
with compared as (
    select *, not agrees and (computed is null or abs(difference) > 0.01 * published) as differs
    from reconciliation
),

-- A misread column differs in many states whose customer counts match. If the counts do not
-- match, it still moves the median ratio, which a different set of filings leaves near 1.
measures as (
    select
        year, standard, measure,
        count_if(differs and same_filings) > greatest(2, 0.25 * count_if(same_filings))
            or median(coalesce(computed, 0) / nullif(published, 0)) not between 0.67 and 1.5
            or coalesce(sum(computed_customers), 0) < 0.8 * sum(published_customers)
            as is_misread
    from compared
    group by all
)

select
    year,
    format('{} {} ({} standard) is {}, but State Totals has {}',
        state, measure, standard, coalesce(round(computed, 3)::varchar, 'missing'), published) as finding,
    is_misread is true as stops
from compared
join measures using (year, standard, measure)
where differs and (is_misread or same_filings)
union all
select
    year,
    format(
        'EIA''s State Totals sheet rests on other filings than the workbook lists, in {} of its states '
        || '(it counts {:,} customers there, and the filings {:,}). The figures here come from the filings',
        count(*), sum(published_customers), sum(coalesce(computed_customers, 0))
    ),
    false
from (
    select state, year, arg_min(columns('_customers$'), standard)
    from compared
    where differs and not same_filings and published_customers is not null
    group by all
)
group by year
