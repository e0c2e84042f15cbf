-- Each index of EIA's State Totals sheet (from 2023), beside ours.
with published_columns as (
    unpivot (
        select totals.year, upper(state) as state, ieee_customers, any_customers, columns('_sai[df]i_')
        from raw.state_totals as totals
        join raw.workbooks as file using (workbook_id)
        where file.release = 'final'
    ) on columns('_sai[df]i_') into name column_name value published
),

published_indices as (
    select
        year, state, published,
        split_part(column_name, '_', 1) as standard,
        if(standard = 'ieee', ieee_customers, any_customers) as published_customers,
        column_name[strpos(column_name, '_') + 1:] as measure
    from published_columns
),

customer_totals as (
    select
        year, state, standard,
        sum(if(standard = 'ieee', ieee_customers, coalesce(ieee_customers, other_customers)))::bigint
            as computed_customers
    from stg_reliability
    cross join (values ('any'), ('ieee')) as standards (standard)
    where release = 'final'
    group by all
)

select
    year, state, standard, measure, published,
    figure as computed,
    computed - published as difference,
    -- EIA prints minutes to one decimal and interruptions to three.
    coalesce(abs(difference) <= if(measure like 'saidi%', 0.1, 0.001), false) as agrees,
    published_customers::bigint as published_customers, computed_customers,
    coalesce(abs(computed_customers - published_customers) <= 0.001 * published_customers, false)
        as same_filings
from published_indices
left join stg_weighted_indices using (year, state, standard, measure)
left join customer_totals using (year, state, standard)
where published <> 0 or computed is not null  -- a dot that was saved as 0
order by year, state, standard, measure
