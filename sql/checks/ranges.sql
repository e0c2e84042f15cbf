-- Codes are known, counts are not negative, and the typical filing is of a believable size. The
-- odd row that is impossible is left out.
-- Failure: Figures are impossible or far from the usual, as if columns had moved or changed their unit.

-- Medians ignore one filer's error, which is only flagged, but detect a shifted column.
with statistics as (
    select
        year, workbook, standard,
        median(saifi_all) as saifi,
        median(caidi_all) as caidi,
        median(saifi_no_med) as median_saifi_no_med,
        median(caidi_no_med) as median_caidi_no_med,
        median(saifi_no_los) as median_saifi_no_los,
        median(caidi_no_los) as median_caidi_no_los,
        median(customers) as median_customers,
        median(customers / nullif(sales_customers, 0)) as customer_ratio,
        avg((saidi_no_med > 1.01 * saidi_all or saifi_no_med > 1.01 * saifi_all)::integer) as inverted_no_med,
        avg((saidi_no_los > 1.01 * saidi_all or saifi_no_los > 1.01 * saifi_all)::integer) as inverted_no_los
    from stg_filings
    where standard is not null
    group by all
    having count(*) >= 30
),

revenue as (
    select year, median(1000 * revenue_thousand_usd / customers) as per_customer
    from stg_sales
    where part = 'A' and customers > 0
    group by all
    having count(*) >= 30
)

select
    year,
    format('{}, sheet {}, row {}: {}', name, sheet, sheet_row, invalid_reason) as finding,
    count(*) over (partition by workbook_id) > 0.01 * rows_read as stops
from stg_rejections
join workbooks using (workbook_id)
where invalid_reason is not null
union all
select year, format('{}, {} standard: {}', workbook, standard, problem), true
from statistics, unnest([
    if(saifi not between 0.2 and 10 or caidi not between 20 and 1000,
        format('the median SAIFI is {:.2f} and the median CAIDI {:.1f} minutes', saifi, caidi), null),
    if(median_saifi_no_med not between 0.1 and 10 or median_caidi_no_med not between 20 and 1000,
        format('without major event days, the median SAIFI is {:.2f} and the median CAIDI {:.1f} minutes',
            median_saifi_no_med, median_caidi_no_med), null),
    if(median_saifi_no_los not between 0.1 and 10 or median_caidi_no_los not between 20 and 1000,
        format('without loss of supply, the median SAIFI is {:.2f} and the median CAIDI {:.1f} minutes',
            median_saifi_no_los, median_caidi_no_los), null),
    if(inverted_no_med > 0.2,
        format('{:.0f}% of filings are worse without major event days than with', 100 * inverted_no_med), null),
    if(inverted_no_los > 0.2,
        format('{:.0f}% of filings are worse without loss of supply than with', 100 * inverted_no_los), null),
    if(median_customers < 200, format('the median filing has {:.0f} customers', median_customers), null),
    if(customer_ratio not between 0.67 and 1.5,
        format('the median filing has {:.3g} times its customers in Sales', customer_ratio), null)
]) as problems (problem)
where problem is not null
union all
select year, format('the median revenue per customer is {:.2f} dollars', per_customer), true
from revenue
where per_customer not between 200 and 20000
