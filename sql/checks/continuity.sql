-- What changes slowly at a utility (its standard, voltage, circuits, meters and sales by class) is
-- close to the year before's at most of them.
-- Failure: Slow-moving figures jump at many utilities at once, as if columns had changed places.
with filings as (
    select
        later.year, later.standard,
        count(*) as pair_count,
        avg((later.standard <> earlier.standard)::integer) as "the standard",
        avg(has_jumped(later.distribution_kv, earlier.distribution_kv)) as "the distribution voltage",
        avg(has_jumped(later.circuits, earlier.circuits)) as "the number of circuits",
        avg(has_jumped(later.meters, earlier.meters)) as "the number of meters",
        avg((abs(later.ami_share - earlier.ami_share) > 0.5)::integer) as "the AMI share"
    from stg_filings as later
    join stg_filings as earlier using (utility_id, state)
    where earlier.year = later.year - 1 and later.standard is not null
    group by all
),

classes as (
    select
        later.year, customer_class,
        count(*) as pair_count,
        avg(has_jumped(later.customers, earlier.customers)) as customers,
        avg(has_jumped(later.sales_mwh, earlier.sales_mwh)) as sales,
        avg(has_jumped(later.revenue_usd, earlier.revenue_usd)) as revenue
    from utility_classes as later
    join utility_classes as earlier using (utility_id, state, customer_class)
    where earlier.year = later.year - 1 and earlier.customers > 0 and customer_class <> 'transportation'
    group by all
),

shares as (
    select year, pair_count, share, format('under the {} standard, {}', standard, figure) as subject
    from filings unpivot (share for figure in (columns('^the ')))
    union all
    select year, pair_count, share, format('the figure for {} {}', customer_class, figure)
    from classes unpivot (share for figure in (customers, sales, revenue))
)

select
    year,
    format('{} jumps from the year before at {:.0f}% of utilities', subject, 100 * share) as finding,
    true as stops
from shares
where pair_count >= 100 and share > 0.3
