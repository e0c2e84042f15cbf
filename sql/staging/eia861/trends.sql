-- Averages and changes of the indices of each utility, each state and the nation (state 'US').
-- A series is one standard and one choice of events. Only IEEE filers report loss of supply, so
-- there the two standards are one series, 'any'.
with utilities as (
    select utility_id, state, year, unnest(series)
    from (
        select utility_id, state, year, unnest([
            {standard: 'any', events: 'no_med', saidi: saidi_no_med, saifi: saifi_no_med, caidi: caidi_no_med},
            {standard: 'any', events: 'all', saidi: saidi_all, saifi: saifi_all, caidi: caidi_all},
            {standard: 'any', events: 'no_los', saidi: saidi_no_los, saifi: saifi_no_los, caidi: caidi_no_los},
            {standard: 'ieee', events: 'no_med', saidi: ieee_saidi_no_med, saifi: ieee_saifi_no_med, caidi: ieee_caidi_no_med},
            {standard: 'ieee', events: 'all', saidi: ieee_saidi_all, saifi: ieee_saifi_all, caidi: ieee_caidi_all}
        ]) as series
        from utility_years
    )
),

areas as (
    select
        state, year, standard, measure[7:] as events,
        max(figure) filter (measure like 'saidi%') as saidi,
        max(figure) filter (measure like 'saifi%') as saifi,
        saidi / nullif(saifi, 0) as caidi
    from stg_weighted_indices
    left join (select state, year, standard, measure, rankable from state_indices)
        using (state, year, standard, measure)
    where rankable is not false and (standard, events) <> ('ieee', 'no_los')
    group by all
),

-- A zero means a missing value.
figures as (
    select
        utility_id, state, year, standard, events,
        if(saidi > 0, saidi, null) as saidi,
        if(saifi > 0, saifi, null) as saifi,
        if(caidi > 0, caidi, null) as caidi
    from (from utilities union all by name from areas)
    where greatest(saidi, saifi, caidi) > 0
),

-- An average needs five consecutive calendar years: a missing value makes the sum null.
averages as (
    select
        *,
        if(
            lag(year, 4) over series = year - 4,
            (
                columns('^(saidi|saifi|caidi)$')
                + lag(columns('^(saidi|saifi|caidi)$'), 1) over series
                + lag(columns('^(saidi|saifi|caidi)$'), 2) over series
                + lag(columns('^(saidi|saifi|caidi)$'), 3) over series
                + lag(columns('^(saidi|saifi|caidi)$'), 4) over series
            ) / 5,
            null
        ) as '\1_average',
        if(
            lag(year) over series = year - 1,
            columns('^(saidi|saifi|caidi)$') / lag(columns('^(saidi|saifi|caidi)$')) over series - 1,
            null
        ) as '\1_change1'
    from figures
    window series as (partition by utility_id, state, standard, events order by year)
)

select
    latest.*,
    latest.saidi_average / earlier.saidi_average - 1 as saidi_trend,
    latest.saifi_average / earlier.saifi_average - 1 as saifi_trend,
    latest.caidi_average / earlier.caidi_average - 1 as caidi_trend
from averages as latest
left join averages as earlier
    on earlier.utility_id is not distinct from latest.utility_id and earlier.state = latest.state
    and earlier.standard = latest.standard and earlier.events = latest.events
    and earlier.year = latest.year - 5
