-- A row for each utility, state and year in the final Reliability workbooks, without territories.
with flag_lists as (
    select utility_id, state, year, list(flag order by flag) as flags, bool_or(doubtful) as doubtful
    from filing_flags
    join flags using (flag)
    group by all
)

select
    utility_id, state, year, utility_name, ownership, customers, standard, auto_recorded,
    saidi_all, saifi_all, caidi_all,
    saidi_no_med, saifi_no_med, caidi_no_med,
    saidi_no_los, saifi_no_los, caidi_no_los,
    ieee_saidi_all, ieee_saifi_all, ieee_caidi_all,
    ieee_saidi_no_med, ieee_saifi_no_med, ieee_caidi_no_med,
    ieee_saidi_no_los, ieee_saifi_no_los, ieee_caidi_no_los,
    ami_meters, meters, ami_share, revenue_per_customer, delivery_only_share,
    residential_share, mwh_per_customer, residential_cents_per_kwh, residential_bill_usd,
    counties, circuits, voltage_optimized_circuits, distribution_kv, momentary_cutoff,
    coalesce(flags, []) as flags, doubtful is true as is_doubtful,
    workbook, sheet, sheet_row
from stg_filings
left join flag_lists using (utility_id, state, year)
where release = 'final' and not is_territory
order by utility_id, state, year
