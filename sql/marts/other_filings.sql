-- The filings that stay out of utility_years, the totals and the study: the territories', and the
-- provisional ones of an early release.
select
    utility_id, state, year, is_territory, release = 'early' as provisional,
    utility_name, ownership, customers, standard, auto_recorded,
    saidi_all, saifi_all, caidi_all,
    saidi_no_med, saifi_no_med, caidi_no_med,
    saidi_no_los, saifi_no_los, caidi_no_los,
    ami_meters, meters, ami_share, revenue_per_customer, delivery_only_share,
    workbook, sheet, sheet_row
from stg_filings
where release = 'early' or is_territory
order by utility_id, state, year
