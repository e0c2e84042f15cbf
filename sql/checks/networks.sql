-- The typical utility's circuits, voltage and counties are believable.
-- Failure: Circuits, voltages or counties look as if their columns had moved or changed their unit.
with circuit_columns as (
    select
        year,
        avg((coalesce(voltage_optimized_circuits, 0) > coalesce(circuits, 0))::integer) as inverted_share
    from stg_circuit_rows
    group by all
    having count(*) >= 30
),

medians as (
    select
        year,
        if(count(circuits) >= 30, median(customers / circuits), null) as per_circuit,
        if(count(distribution_kv) >= 30, median(distribution_kv), null) as kv
    from stg_filings
    group by all
),

-- A county has a few utilities. A wrong column, such as the utility name, gives one or many.
county_columns as (
    select year, count(*) / count(distinct (state, county)) as per_county
    from service_territories
    group by all
    having count(distinct utility_id) >= 200
)

select year, finding, true as stops
from circuit_columns
full join medians using (year)
full join county_columns using (year),
unnest([
    if(inverted_share > 0.2,
        format('{:.0f}% of utilities have more circuits with voltage optimization than circuits',
            100 * inverted_share), null),
    if(per_circuit not between 50 and 5000,
        format('the median utility has {:.4g} customers a circuit', per_circuit), null),
    if(kv not between 4 and 70, format('the median distribution voltage is {:.4g} kV', kv), null),
    if(per_county not between 1.2 and 20,
        format('the average county has {:.2f} utilities', per_county), null)
]) as findings (finding)
where finding is not null
