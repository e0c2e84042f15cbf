-- The groups in which each filing is ranked, up to four.
with grouped as (
    select
        utility_id, state, year,
        unnest([1, 2, 3, 4]) as closeness,
        unnest([size || ', ' || ownership, ownership, size, region]) as peer_group
    from utility_years
    join utility_sizes using (utility_id, state, year)
    join states using (state)
)

from grouped
where peer_group is not null
