-- Each state's rank on each index, and the rank that it would have without its doubtful filings.
with ranks as (
    select
        state, year, standard, measure,
        rank() over (peers order by round(figure, 9))::integer as rank,
        count(*) over peers::integer as ranked
    from state_indices
    where rankable
    window peers as (partition by year, standard, measure)
),

-- Ranked against the other states' unadjusted figures.
without_doubtful as (
    select
        subject.state, year, standard, measure,
        1 + count_if(peer.state <> subject.state and peer.figure < subject.figure_without_doubtful)::integer
            as rank_without_doubtful
    from state_indices as subject
    join state_indices as peer using (year, standard, measure)
    where subject.doubtful and subject.rankable and subject.figure_without_doubtful > 0 and peer.rankable
    group by all
)

select
    state, year, standard, measure, figure, rank, ranked,
    if(ranked >= 4, 4 * (rank - 1) // ranked + 1, null) as quartile,
    doubtful, figure_without_doubtful, rank_without_doubtful
from state_indices
left join ranks using (state, year, standard, measure)
left join without_doubtful using (state, year, standard, measure)
order by state, year, standard, measure
