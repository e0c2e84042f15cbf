-- Reliability's blanks are dots. Where a sheet's dots were saved as 0, its zeros are read as blanks.
-- Failure: Most of a sheet's indices are zero, which cannot be told from blanks.
with sheets as (
    select
        year, workbook, sheet,
        count(*) as filing_count,
        count_if(list_count(indices) = 0) as empty_count,
        list(sheet_row order by sheet_row) filter (has_ambiguous_zero) as ambiguous_rows
    from stg_reliability
    where zero_filled
    group by all
)

select
    year,
    format('{}, sheet {}: its dots were saved as 0, so every zero is read as a blank', workbook, sheet)
        || coalesce(
            '. A zero that was really filed, which EIA''s totals would count, cannot be told apart in '
            || if(len(ambiguous_rows) = 1, 'row ', len(ambiguous_rows) || ' rows: ') || array_to_string(ambiguous_rows[:10], ', ')
            || if(len(ambiguous_rows) > 10, ' and on', ''),
            ''
        ) as finding,
    empty_count > 0.5 * filing_count and filing_count >= 30 as stops
from sheets
