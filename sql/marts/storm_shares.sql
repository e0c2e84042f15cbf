-- The part of each filing's SAIDI that fell on major event days, where one standard gives both figures.
select utility_id, state, year, 1 - saidi_no_med / saidi_all as storm_share
from utility_years
where saidi_no_med > 0 and saidi_no_med <= saidi_all
    and (ieee_saidi_all is not distinct from saidi_all) = (ieee_saidi_no_med is not distinct from saidi_no_med)
order by utility_id, state, year
