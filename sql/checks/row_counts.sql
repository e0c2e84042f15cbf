-- No workbook has under half the rows of a neighbouring year's, or under 80% of the issue it replaces.
-- Failure: A workbook has lost many of its rows.
with files as (
    select
        workbook_id, year, kind, name, rows_read, min_row_ratio,
        greatest(lag(rows_read) over years, lead(rows_read) over years) as adjacent_rows
    from workbooks
    join raw.file_kinds using (kind)
    -- Early releases are incomplete by definition.
    where release = 'final' and min_row_ratio is not null
    window years as (partition by kind order by year)
)

select
    year,
    format('{} has {} rows, under half of a neighbouring year''s', name, rows_read) as finding,
    true as stops
from files
where rows_read < min_row_ratio::decimal(9, 6) * adjacent_rows and adjacent_rows >= 30
union all
select files.year, format('{} has {} rows, but the issue that it replaces had {}',
    files.name, files.rows_read, earlier.rows_read), true
from files
join raw.workbooks as earlier on earlier.replaced_by = files.workbook_id
where files.rows_read < 0.8 * earlier.rows_read
