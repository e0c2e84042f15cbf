-- Each filing's rank in each of its peer groups, for each way to count. A group includes the
-- utility. A zero stands for a blank and has no rank, and neither has a utility that is alone.
with members as (
    select
        utility_id, state, year, trend.standard, events, closeness, peer_group,
        round(saidi, 9) as saidi, round(saifi, 9) as saifi, round(caidi, 9) as caidi,
        trend.standard = 'any' and events <> 'no_los' and filing.standard = 'Other' as is_other,
        momentary_cutoff
    from utility_trends as trend
    join peer_groups using (utility_id, state, year)
    join utility_years as filing using (utility_id, state, year)
    where coalesce(saidi, saifi, caidi) is not null
),

group_sizes as (
    select
        year, standard, events, peer_group,
        row_number() over ()::integer as group_id,  -- one integer sorts faster than four columns
        count(saidi)::integer as saidi_of,
        count(saifi)::integer as saifi_of,
        count(caidi)::integer as caidi_of,
        count(*)::integer as utilities,
        count(*) filter (is_other)::integer as other_standard,
        count(*) filter (is_other and momentary_cutoff = '1 minute')::integer as one_minute
    from members
    group by year, standard, events, peer_group
)

select
    utility_id, state, year, standard, events, closeness, peer_group,
    if(saidi > 0 and saidi_of > 1, rank() over (peers order by saidi), null)::integer as saidi_rank,
    if(saifi > 0 and saifi_of > 1, rank() over (peers order by saifi), null)::integer as saifi_rank,
    if(caidi > 0 and caidi_of > 1, rank() over (peers order by caidi), null)::integer as caidi_rank,
    if(saidi_of >= 4, 4 * (saidi_rank - 1) // saidi_of + 1, null) as saidi_quartile,
    if(saifi_of >= 4, 4 * (saifi_rank - 1) // saifi_of + 1, null) as saifi_quartile,
    if(caidi_of >= 4, 4 * (caidi_rank - 1) // caidi_of + 1, null) as caidi_quartile,
    saidi_of, saifi_of, caidi_of, utilities, other_standard, one_minute
from members
join group_sizes using (year, standard, events, peer_group)
window peers as (partition by group_id)
