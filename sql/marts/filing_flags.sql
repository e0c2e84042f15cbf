-- A row for each quality flag of each filing in utility_years, with the value that raised it.
with history as (
    select
        *,
        lag(standard ignore nulls) over years as earlier_standard,
        lag(ami_share ignore nulls) over years as earlier_ami_share,
        if(lag(year) over years = year - 1, lag(indices) over years, null) as previous_indices,
        count(caidi_no_med) over utility as years_filed,
        median(caidi_no_med) over utility as median_caidi,
        nullif(median(saifi_no_med) over utility, 0) as median_saifi,
        -- Two round figures can match by chance, but three distinct ones rarely do.
        len(list_distinct(list_filter(indices, lambda figure: figure > 0))) >= 3 as is_distinctive,
        coalesce(
            nullif(min(utility_id) over same_indices, utility_id), nullif(max(utility_id) over same_indices, utility_id)
        ) as duplicate_id
    from stg_filings
    where release = 'final'
    window
        utility as (partition by utility_id, state),
        years as (partition by utility_id, state order by year),
        same_indices as (partition by year, indices)
),

-- A column for each flag, which is null unless the flag is raised.
flag_columns as (
    select
        utility_id, state, year,
        if(caidi_no_med not between 10 and 1000, format('CAIDI {:,.1f} minutes', caidi_no_med), null)
            as implausible_caidi,
        if(
            greatest(saifi_all, saifi_no_med, saifi_no_los) > 50,
            format('SAIFI {:,.1f}', greatest(saifi_all, saifi_no_med, saifi_no_los)), null
        ) as implausible_saifi,
        case
            when years_filed < 4 then null
            when caidi_no_med / median_caidi not between 0.2 and 5
                then format('CAIDI {:,.1f} minutes; its median is {:,.1f}', caidi_no_med, median_caidi)
            when saifi_no_med / median_saifi not between 0.1 and 10
                then format('SAIFI {:,.3f}; its median is {:,.3f}', saifi_no_med, median_saifi)
        end as unlike_own_history,
        coalesce(
            if(list_min(indices) < 0, format('an index of {}', list_min(indices)), null),
            describe_excess('SAIDI without major events', ieee_saidi_no_med, ieee_saidi_all),
            describe_excess('SAIFI without major events', ieee_saifi_no_med, ieee_saifi_all),
            describe_excess('SAIDI without loss of supply', ieee_saidi_no_los, ieee_saidi_all),
            describe_excess('SAIFI without loss of supply', ieee_saifi_no_los, ieee_saifi_all),
            describe_excess('SAIDI without major events', other_saidi_no_med, other_saidi_all),
            describe_excess('SAIFI without major events', other_saifi_no_med, other_saifi_all)
        ) as inconsistent_indices,
        if(is_distinctive, 'the same as utility ' || duplicate_id, null) as copied_row,
        if(is_distinctive and indices = previous_indices, 'the same as in ' || year - 1, null) as repeated_year,
        nullif(concat_ws(', ',
            if(saidi_all = 0 or saifi_all = 0, 'zero with major events', null),
            if(saidi_no_med = 0 or saifi_no_med = 0, 'zero without major events', null),
            if(saidi_no_los = 0 or saifi_no_los = 0, 'zero without loss of supply', null)
        ), '') as zero_index,
        if(standard <> earlier_standard, format('from {} to {}', earlier_standard, standard), null)
            as standard_switch,
        if(few_meters, format('{:,} meters for {:,} customers', meters, sales_customers), null)
            as few_meters,
        if(
            earlier_ami_share >= 0.1 and ami_share < earlier_ami_share / 2,
            format('from {:.0f}% to {:.0f}%', 100 * earlier_ami_share, 100 * ami_share), null
        ) as ami_share_fell
    from history
    where not is_territory
)

select utility_id, state, year, flag, evidence
from flag_columns
unpivot (evidence for flag in (columns(* exclude (utility_id, state, year))))
order by all
