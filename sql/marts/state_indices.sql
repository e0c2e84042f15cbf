-- A row for each state, year, standard and index: EIA's figure, and how far doubtful filings and
-- zeros that stand for blanks move it.
with caidi as (
    select
        state, year, standard, replace(saidi.measure, 'saidi', 'caidi') as measure,
        saidi.figure / saifi.figure as figure,
        saidi.figure_without_doubtful / saifi.figure_without_doubtful as figure_without_doubtful,
        greatest(saidi.doubtful_filings, saifi.doubtful_filings) as doubtful_filings,
        greatest(saidi.zero_share, saifi.zero_share) as zero_share
    from stg_weighted_indices as saidi
    join stg_weighted_indices as saifi using (state, year, standard)
    where saidi.measure like 'saidi%' and saifi.measure = replace(saidi.measure, 'saidi', 'saifi')
        and saifi.figure <> 0
)

select
    state, year, standard, measure, figure, figure_without_doubtful, doubtful_filings,
    figure / figure_without_doubtful - 1 as doubtful_shift,
    coalesce(abs(doubtful_shift) >= 0.05, true) as doubtful,
    figure > 0 and zero_share < 0.5 as rankable
from (from stg_weighted_indices union all by name from caidi)
where state <> 'US'
order by state, year, standard, measure
