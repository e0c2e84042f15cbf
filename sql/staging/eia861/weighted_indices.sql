-- SAIDI and SAIFI of each state and of the nation (state 'US'), as EIA weights them: each index by
-- the customers of its own standard, over the filings that report it. "Any standard" takes IEEE,
-- else Other, index by index.
with blocks as (
    unpivot (
        select
            utility_id, state, year, ieee_customers, other_customers, columns('_sai[df]i_'),
            is_doubtful is true as doubtful
        from stg_reliability
        left join (select utility_id, state, year, is_doubtful from utility_years)
            using (utility_id, state, year)
        where release = 'final' and not is_territory
    ) on columns('_sai[df]i_') into name column_name value figure
),

figures as (
    select
        utility_id, state, year, figure, doubtful,
        figure > 0 and not doubtful as is_valid,
        starts_with(column_name, 'ieee') as is_ieee,
        column_name[strpos(column_name, '_') + 1:] as measure,
        if(is_ieee, ieee_customers, other_customers) as customers
    from blocks
),

by_standard as (
    select 'ieee' as standard, * from figures where is_ieee
    union all
    select 'any' as standard, * from figures
    qualify is_ieee = bool_or(is_ieee) over (partition by utility_id, state, year, measure)
)

select
    year, coalesce(state, 'US') as state, standard, measure,
    exact_sum(figure * customers) / sum(customers) as figure,
    exact_sum(if(is_valid, figure * customers, null)) / sum(customers) filter (is_valid)
        as figure_without_doubtful,
    count_if(not is_valid)::integer as doubtful_filings,
    sum(if(figure = 0, customers, 0)) / sum(customers) as zero_share,
    exact_sum(customers)::bigint as customers,
    count(*) as utilities
from by_standard
where customers > 0
group by grouping sets ((year, by_standard.state, standard, measure), (year, standard, measure))
