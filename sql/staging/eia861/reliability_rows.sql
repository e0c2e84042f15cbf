-- Every row of Reliability, with a reason if it is rejected.
with blocks as (
    select
        *,
        list_value(*columns('^ieee_sai')) as ieee_block,
        list_value(*columns('^other_sai')) as other_block,
        -- A block of zeros is empty if it has no customers, or if the other block has figures.
        list_distinct(ieee_block) = [0]
            and (coalesce(ieee_customers, 0) = 0 or list_max(other_block) > 0) as ieee_empty,
        list_distinct(other_block) = [0]
            and (coalesce(other_customers, 0) = 0 or list_max(ieee_block) > 0) as other_empty
    from raw.reliability
),

-- Few utilities file under both standards, so half of a sheet's blocks are dots. If most empty
-- blocks are zeros instead, the dots were saved as 0, and every zero is read as missing.
sheets as (
    select
        *,
        count_if(ieee_empty or other_empty) over (partition by workbook_id, sheet)
            > count_if(list_count(ieee_block) = 0 or list_count(other_block) = 0)
                over (partition by workbook_id, sheet) as zero_filled
    from blocks
),

cleaned as (
    select
        workbook_id, sheet, sheet_row, year, utility_id, utility_name, upper(state) as state,
        ownership,
        if(
            ieee_empty or zero_filled and columns('^ieee_(sai|customers)') = 0,
            null, columns('^ieee_(sai|customers)')
        ),
        if(
            other_empty or zero_filled and columns('^other_(sai|customers)') = 0,
            null, columns('^other_(sai|customers)')
        ),
        nullif(ieee_distribution_kv, 0) as ieee_distribution_kv,
        nullif(other_distribution_kv, 0) as other_distribution_kv,
        upper(other_momentary) as other_momentary,
        case upper(ieee_auto_recorded[1]) when 'Y' then true when 'N' then false end
            as ieee_auto_recorded,
        case upper(other_auto_recorded[1]) when 'Y' then true when 'N' then false end
            as other_auto_recorded,
        zero_filled,
        zero_filled and (
            ieee_empty is not true and 0 in ieee_block or other_empty is not true and 0 in other_block
        ) as has_ambiguous_zero
    from sheets
),

-- The old layout repeats a key with one row blank, so the row with the most indices ranks first.
ranked as (
    select
        *,
        list_value(*columns('_sai[df]i_')) as indices,
        if(list_count(indices) > 0, hash(indices, ieee_customers, other_customers), null)
            as figures_hash,
        row_number() over (filing order by list_count(indices) desc, sheet, sheet_row) as row_rank,
        min(figures_hash) over filing <> max(figures_hash) over filing as is_conflicting
    from cleaned
    window filing as (partition by utility_id, state, year)
)

select
    * exclude (figures_hash, row_rank, state_name),
    case
        when state_name is null then format('{} is no state''s code', state)
        when greatest(ieee_saidi_all, other_saidi_all) > 366 * 24 * 60 then 'SAIDI exceeds a year'
        when least(ieee_customers, other_customers) < 0 then 'customers are negative'
    end as invalid_reason,
    coalesce(invalid_reason, get_duplicate_reason(row_rank > 1, is_conflicting)) as rejected_because
from ranked
left join (select state, state_name from states) using (state)
