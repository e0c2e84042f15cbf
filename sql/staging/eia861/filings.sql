-- Each Reliability filing with its meters, sales and network. A final filing never joins to an
-- early release, and IDs 88888 (withheld) and 99999 (adjustment) are not utilities.
with meter_totals as (
    select
        utility_id, state, year, release,
        sum(ami_meters) as ami_meters,
        sum(meters) as meters,
        min(ownership) as ownership
    from stg_meters
    group by all
),

sales_totals as (
    select
        utility_id, state, year, release,
        exact_sum(revenue_thousand_usd) as revenue_thousand_usd,
        exact_sum(sales_mwh) as sales_mwh,
        sum(customers) as customers,
        coalesce(sum(customers) filter (part = 'C'), 0) as delivery_customers,
        sum(if(has_classes, coalesce(residential_customers, 0), null)) as residential_customers,
        -- Part C's revenue excludes the energy, so prices and bills use only Part A.
        1000 * exact_sum(if(part = 'A', residential_revenue_thousand_usd, null)) as bundled_usd,
        1000 * exact_sum(if(part = 'A', residential_sales_mwh, null)) as bundled_kwh,
        sum(if(part = 'A', residential_customers, null)) as bundled_customers,
        min(ownership) as ownership
    from stg_sales
    where part in ('A', 'C')
    group by all
),

circuit_counts as (
    select
        utility_id, state, circuit_rows.year, release,
        -- Some years write a dot for zero, and others a zero for a missing value.
        nullif(circuits, 0)::bigint as circuits,
        if(circuits > 0, coalesce(voltage_optimized_circuits, 0), null)::bigint
            as voltage_optimized_circuits
    from stg_circuit_rows as circuit_rows
    join raw.workbooks using (workbook_id)
    where rejected_because is null
),

county_counts as (
    select utility_id, state, year, 'final' as release, count(*)::integer as counties
    from service_territories
    group by all
),

-- EIA's spellings, so that letter case or a hyphen cannot split a group.
ownerships as (
    select unnest([
        'Cooperative', 'Federal', 'Investor Owned', 'Municipal', 'Political Subdivision',
        'Retail Power Marketer', 'State'
    ]) as spelling
),

-- CAIDI needs SAIDI and SAIFI from the same standard: IEEE if it has both, else Other.
with_standard as (
    select
        *,
        case
            when ieee_saidi_all > 0 and ieee_saifi_all > 0 then 'IEEE'
            when other_saidi_all > 0 and other_saifi_all > 0 then 'Other'
        end as pair_all,
        case
            when ieee_saidi_no_med > 0 and ieee_saifi_no_med > 0 then 'IEEE'
            when other_saidi_no_med > 0 and other_saifi_no_med > 0 then 'Other'
        end as pair_no_med,
        coalesce(pair_no_med, pair_all, case
            when list_count(list_value(*columns('^ieee_sai'))) > 0 then 'IEEE'
            when list_count(indices) > 0 then 'Other'
        end) as standard
    from stg_reliability
    where utility_id not in (88888, 99999)
),

with_indices as (
    select
        *,
        if(pair_all = 'Other', other_saidi_all, coalesce(ieee_saidi_all, other_saidi_all))
            as saidi_all,
        if(pair_all = 'Other', other_saifi_all, coalesce(ieee_saifi_all, other_saifi_all))
            as saifi_all,
        if(pair_no_med = 'Other', other_saidi_no_med, coalesce(ieee_saidi_no_med, other_saidi_no_med))
            as saidi_no_med,
        if(pair_no_med = 'Other', other_saifi_no_med, coalesce(ieee_saifi_no_med, other_saifi_no_med))
            as saifi_no_med,
        if(pair_all is not null, saidi_all / saifi_all, null) as caidi_all,
        if(pair_no_med is not null, saidi_no_med / saifi_no_med, null) as caidi_no_med,
        if(pair_all = 'IEEE', caidi_all, null) as ieee_caidi_all,
        if(pair_no_med = 'IEEE', caidi_no_med, null) as ieee_caidi_no_med,
        if(ieee_saidi_no_los > 0 and ieee_saifi_no_los > 0, ieee_saidi_no_los / ieee_saifi_no_los, null)
            as ieee_caidi_no_los
    from with_standard
)

select
    filing.* replace (
        coalesce(spelling, filing.ownership, sales_totals.ownership, meter_totals.ownership) as ownership
    ),
    coalesce(
        if(standard = 'Other', other_customers, ieee_customers),
        ieee_customers, other_customers, sales_totals.customers
    )::bigint as customers,
    if(standard = 'Other', other_auto_recorded, ieee_auto_recorded) as auto_recorded,
    case
        when standard = 'IEEE' or other_momentary in ('F', '5') then '5 minutes'
        when other_momentary in ('L', '1') then '1 minute'
        when other_momentary = 'O' then 'other'
    end as momentary_cutoff,
    coalesce(
        if(standard = 'Other', other_distribution_kv, null), ieee_distribution_kv, other_distribution_kv
    ) as distribution_kv,
    counties, circuits, voltage_optimized_circuits,
    -- Only the IEEE block asks for indices with loss of supply removed.
    ieee_saidi_no_los as saidi_no_los,
    ieee_saifi_no_los as saifi_no_los,
    ieee_caidi_no_los as caidi_no_los,
    meter_totals.ami_meters::bigint as ami_meters,
    meter_totals.meters::bigint as meters,
    sales_totals.customers::bigint as sales_customers,
    -- Some filers list only their smart meters, which would imply an AMI share of 100%.
    meter_totals.meters > 0 and meter_totals.meters < 0.8 * sales_totals.customers as few_meters,
    meter_totals.ami_meters / if(few_meters, sales_totals.customers, nullif(meter_totals.meters, 0)) as ami_share,
    if(sales_totals.customers > 0, 1000 * sales_totals.revenue_thousand_usd / sales_totals.customers, null)
        as revenue_per_customer,
    if(sales_totals.customers > 0, sales_totals.delivery_customers / sales_totals.customers, null) as delivery_only_share,
    if(sales_totals.customers > 0, residential_customers / sales_totals.customers, null) as residential_share,
    if(sales_totals.customers > 0, sales_mwh / sales_totals.customers, null) as mwh_per_customer,
    if(bundled_usd > 0 and bundled_kwh > 0, 100 * bundled_usd / bundled_kwh, null)
        as residential_cents_per_kwh,
    if(bundled_usd > 0 and bundled_customers > 0, bundled_usd / bundled_customers, null)
        as residential_bill_usd
from with_indices as filing
left join meter_totals using (utility_id, state, year, release)
left join sales_totals using (utility_id, state, year, release)
left join circuit_counts using (utility_id, state, year, release)
left join county_counts using (utility_id, state, year, release)
left join ownerships
    on lower(spelling) = lower(coalesce(filing.ownership, sales_totals.ownership, meter_totals.ownership))
        .regexp_replace('[^a-z]+', ' ', 'g').trim()
