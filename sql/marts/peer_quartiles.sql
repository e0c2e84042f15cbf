-- The median and the middle half of each peer group, for each year and each figure that
-- scorecards compare. A zero index stands for a blank, and is left out.
with figures as (
    select
        year, peer_group,
        if(columns('sai[df]i|caidi') > 0, columns('sai[df]i|caidi'), null),
        ami_share, storm_share, revenue_per_customer, residential_cents_per_kwh, residential_bill_usd
    from peer_groups
    join utility_years using (utility_id, state, year)
    left join storm_shares using (utility_id, state, year)
),

quartiles as (
    select
        year, peer_group,
        {
            utilities: count(columns(* exclude (year, peer_group)))::integer,
            quantiles: quantile_cont(columns(* exclude (year, peer_group)), [0.25, 0.5, 0.75])
        }
    from figures
    group by year, peer_group
)

select
    year, peer_group, measure, summary.utilities,
    if(summary.utilities >= 4, summary.quantiles[1], null) as q1,
    summary.quantiles[2] as median,
    if(summary.utilities >= 4, summary.quantiles[3], null) as q3
from quartiles
unpivot (summary for measure in (columns(* exclude (year, peer_group))))
where summary.utilities > 1
order by all
