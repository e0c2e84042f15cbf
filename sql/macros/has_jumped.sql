-- 1 if `value` is over twice or under half of `previous`, else 0.
create or replace macro has_jumped(value, previous) as
    (value > 2 * previous or previous > 2 * value)::integer
