-- A sum in decimals, so that the result does not depend on the row order.
create or replace macro exact_sum(x) as sum(x::decimal(38, 6))::double
