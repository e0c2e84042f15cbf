-- Each utility's indices with their averages and changes, by standard and events counted.
from stg_trends
where utility_id is not null
order by utility_id, state, standard, events, year
