-- The workbooks as they were read, and the checks that they passed. Everything in sql/marts is
-- derived from these tables.
create table migrations (version integer not null, name varchar not null);
comment on table migrations is 'The migrations applied. The highest version is the format version.';
comment on column migrations.version is 'The number of the migration.';
comment on column migrations.name is 'Its file in sql/schema.';

create table checks (
    gate varchar not null,
    description varchar not null,
    status varchar not null,
    findings varchar[] not null,
    checked_at timestamp not null default make_timestamp(epoch_us(now()))
);
comment on table checks is 'The result of each gate when data was last loaded.';
comment on column checks.gate is 'The name of the gate.';
comment on column checks.description is 'What the gate requires.';
comment on column checks.status is 'passed, or overridden by a user.';
comment on column checks.findings is 'What an overridden gate found.';
comment on column checks.checked_at is 'When the gate ran, in UTC.';

create schema raw;

create table raw.build (sql_sha256 varchar not null, marts varchar[] not null);
comment on table raw.build is 'The checksum of the SQL that built the marts, and their names.';

create table raw.workbooks (
    workbook_id integer not null,
    kind varchar not null,
    year integer not null,
    release varchar not null,
    name varchar not null,
    origin varchar not null,
    sha256 varchar not null,
    simulated boolean not null,
    rows_read integer not null,
    loaded_at timestamp not null default make_timestamp(epoch_us(now())),
    replaced_by integer
);
comment on table raw.workbooks is 'Every issue ever loaded. The other raw tables hold those in use.';

create table raw.reliability (
    workbook_id integer not null, sheet varchar not null, sheet_row integer not null,
    year integer not null, utility_id integer not null, utility_name varchar,
    state varchar not null, ownership varchar, short_form varchar,
    ieee_saidi_all double, ieee_saifi_all double,
    ieee_saidi_no_med double, ieee_saifi_no_med double,
    ieee_saidi_no_los double, ieee_saifi_no_los double,
    ieee_customers double, ieee_auto_recorded varchar,
    other_saidi_all double, other_saifi_all double,
    other_saidi_no_med double, other_saifi_no_med double,
    other_customers double, other_auto_recorded varchar
);
comment on table raw.reliability is 'Reliability, as filed.';

create table raw.state_totals (
    workbook_id integer not null, sheet varchar not null, sheet_row integer not null,
    year integer not null, state varchar not null,
    ieee_saidi_all double, ieee_saifi_all double,
    ieee_saidi_no_med double, ieee_saifi_no_med double,
    ieee_saidi_no_los double, ieee_saifi_no_los double,
    ieee_customers double,
    any_saidi_all double, any_saifi_all double,
    any_saidi_no_med double, any_saifi_no_med double,
    any_customers double
);
comment on table raw.state_totals is 'The State Totals sheet of Reliability: EIA''s own aggregates.';

create table raw.meters (
    workbook_id integer not null, sheet varchar not null, sheet_row integer not null,
    year integer not null, utility_id integer not null, utility_name varchar,
    state varchar not null, ownership varchar, short_form varchar, balancing_authority varchar,
    amr_meters double, ami_meters double, standard_meters double
);
comment on table raw.meters is 'Advanced_Meters, as filed: the totals over all sectors.';

create table raw.sales (
    workbook_id integer not null, sheet varchar not null, sheet_row integer not null,
    year integer not null, utility_id integer not null, utility_name varchar,
    state varchar not null, part varchar, ownership varchar, short_form varchar,
    balancing_authority varchar, revenue_thousand_usd double, customers double
);
comment on table raw.sales is 'Sales_Ult_Cust and Delivery_Companies, as filed: the totals over all sectors.';

create table raw.mergers (
    workbook_id integer not null, sheet varchar not null, sheet_row integer not null,
    year integer not null, utility_id integer not null, utility_name varchar,
    merged_on varchar, merged_with varchar, new_parent varchar
);
comment on table raw.mergers is 'Mergers, as filed.';

create table raw.notes (
    workbook_id integer not null, sheet varchar not null, sheet_row integer not null,
    reason varchar not null, content varchar not null
);
comment on table raw.notes is 'Rows under a header that are no data, such as footnotes.';

create table raw.revisions (
    workbook_id integer not null, sheet varchar not null, sheet_row integer,
    utility_id integer, utility_name varchar, state varchar,
    change varchar not null, field varchar, old_value varchar, new_value varchar
);
comment on table raw.revisions is 'How each re-issued workbook differs from the issue that it replaced.';
