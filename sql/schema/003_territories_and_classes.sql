-- Counties, circuits, voltage, the cut-off for momentary interruptions, and sales by class.
create table raw.counties (
    workbook_id integer not null, sheet varchar not null, sheet_row integer not null,
    year integer not null, utility_id integer not null, utility_name varchar,
    state varchar not null, county varchar
);
comment on table raw.counties is 'Service_Territory, as filed.';

create table raw.circuits (
    workbook_id integer not null, sheet varchar not null, sheet_row integer not null,
    year integer not null, utility_id integer not null, utility_name varchar,
    state varchar not null, circuits double, voltage_optimized_circuits double
);
comment on table raw.circuits is 'Distribution_Systems, as filed.';

alter table raw.reliability add column ieee_distribution_kv double;
alter table raw.reliability add column other_distribution_kv double;
alter table raw.reliability add column other_momentary varchar;

alter table raw.sales add column residential_revenue_thousand_usd double;
alter table raw.sales add column residential_sales_mwh double;
alter table raw.sales add column residential_customers double;
alter table raw.sales add column commercial_revenue_thousand_usd double;
alter table raw.sales add column commercial_sales_mwh double;
alter table raw.sales add column commercial_customers double;
alter table raw.sales add column industrial_revenue_thousand_usd double;
alter table raw.sales add column industrial_sales_mwh double;
alter table raw.sales add column industrial_customers double;
alter table raw.sales add column transportation_revenue_thousand_usd double;
alter table raw.sales add column transportation_sales_mwh double;
alter table raw.sales add column transportation_customers double;
alter table raw.sales add column sales_mwh double;
comment on table raw.sales is 'Sales_Ult_Cust and Delivery_Companies, as filed.';

alter table raw.reliability drop column short_form;
alter table raw.meters drop column short_form;
alter table raw.sales drop column short_form;

alter table raw.workbooks add column partly_read boolean default false;
comment on column raw.workbooks.partly_read is
    'Whether an earlier version read it, without columns that this one reads.';
update raw.workbooks set partly_read = true
where replaced_by is null and kind in ('Reliability', 'Sales_Ult_Cust', 'Delivery_Companies');

comment on column checks.status is
    'passed; noted, for a slip in the source that did not stop the load; or overridden by a user.';
comment on column checks.findings is 'What a noted or overridden gate found.';
