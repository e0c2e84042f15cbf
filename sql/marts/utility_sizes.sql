-- Each filing's size class, by its customers in the state.
select
    utility_id, state, year,
    case
        when customers >= 500000 then 'Large'
        when customers >= 100000 then 'Mid-size'
        when customers >= 10000 then 'Small'
        when customers >= 0 then 'Very small'
    end as size
from utility_years
order by utility_id, state, year
