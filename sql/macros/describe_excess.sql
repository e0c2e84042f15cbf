-- A message if `part`, an index with some events excluded, exceeds `total`; else null. The 1%
-- tolerance allows for rounding.
create or replace macro describe_excess(label, part, total) as
    if(part > 1.01 * total, format('{} is {}, but {} with all events', label, part, total), null)
