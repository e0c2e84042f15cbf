-- The numbers for each utility. `outcome` is an index such as saidi_all, and its figures are in
-- that index's units: minutes, or interruptions a customer. Shares, gaps and chances are fractions.
alter table results.forecasts rename column caidi to forecast;
alter table results.forecasts add column outcome varchar default 'caidi_no_med';
alter table results.forecasts alter column p_good drop not null;
alter table results.forecasts alter column p_middling drop not null;
alter table results.forecasts alter column p_poor drop not null;
comment on table results.forecasts is 'Next year''s indices, with 80% intervals. Only runs of version 0.1 have the chance of each of the nation''s thirds.';

alter table results.backtest add column outcome varchar default 'caidi_no_med';
alter table results.backtest add column cases integer;
alter table results.backtest add column coverage double;
alter table results.backtest add column first_year integer;
alter table results.backtest add column last_year integer;
update results.backtest
set cases = (summary ->> '$.forecast.rows')::integer,
    coverage = if(method = 'fir', (summary ->> '$.forecast.coverage_80')::double, null),
    first_year = (summary ->> '$.forecast.years[0]')::integer,
    last_year = (summary ->> '$.forecast.years[#-1]')::integer
from results.runs
where runs.run_id = backtest.run_id;
comment on table results.backtest is 'Mean absolute error by rolling origin. difference is FIR''s less the method''s, with a paired 95% interval; coverage is that of FIR''s 80% intervals.';

create table results.targets (
    run_id varchar not null, utility_id integer not null, state varchar not null,
    year integer not null, outcome varchar not null,
    baseline double not null, baseline_years integer not null, sd_high double not null,
    band_low double not null, band_high double not null,
    peers integer, peer_q1 double, peer_median double, peer_q3 double,
    miss_baseline double not null, miss_sd_high double not null, miss_band double not null,
    miss_peer_q1 double, miss_peer_median double, miss_peer_q3 double
);
comment on table results.targets is 'Targets for next year: the five-year mean, that plus one SD, the dead band, and the quartiles of the peers'' means. miss_ is the chance of ending above each if nothing changes.';

create table results.target_backtest (
    run_id varchar not null, outcome varchar not null, target varchar not null,
    cases integer not null, predicted double not null, observed double not null
);
comment on table results.target_backtest is 'For each kind of target in past years: the mean chance of a miss that was given, and the share missed.';

create table results.adoptions (
    run_id varchar not null, utility_id integer not null, state varchar not null,
    adopted integer, status varchar not null
);
comment on table results.adoptions is 'Each utility''s year of adoption. status is compared, or why it has no row in rollouts: no_record, not_adopted, from_start, too_few_before, none_after or no_comparison.';

create table results.rollouts (
    run_id varchar not null, utility_id integer not null, state varchar not null,
    outcome varchar not null, adopted integer not null,
    first_year integer not null, last_year integer not null,
    years_before integer not null, years_after integer not null,
    actual double not null, expected double not null,
    estimate double not null, low double not null, high double not null, detectable double,
    share_before double, share_after double
);
comment on table results.rollouts is 'Each adopter''s geometric mean of years 1 to 3 after adoption against that expected without it. estimate is actual / expected - 1, with a 90% interval; detectable is the smallest fall that the record would show four times in five.';

create table results.rollout_years (
    run_id varchar not null, utility_id integer not null, state varchar not null,
    outcome varchar not null, year integer not null,
    actual double, expected double, low double, high double, averaged boolean not null
);
comment on table results.rollout_years is 'Each adopter''s index by year and, from adoption, that expected without it, with a 90% interval. Doubtful filings are null.';

create table results.benchmarks (
    run_id varchar not null, utility_id integer not null, state varchar not null,
    year integer not null, outcome varchar not null,
    actual double, expected double not null, low double not null, high double not null,
    ratio double, typical double not null,
    rank integer, ranked integer not null, state_rank integer, state_ranked integer not null,
    own_ratio double, neighbours integer not null, neighbours_ratio double, neighbours_year varchar
);
comment on table results.benchmarks is 'Each filing against what its conditions and neighbours lead one to expect, with an 80% interval, made without its own indices. Ranks are by ratio = actual / expected, lowest first. own_ratio and neighbours_ratio set the year against the same utilities'' medians.';

create table results.benchmark_summary (
    run_id varchar not null, utility_id integer not null, state varchar not null,
    outcome varchar not null, first_year integer not null, last_year integer not null,
    years integer not null, actual double not null, expected double not null,
    low double not null, high double not null, ratio double not null,
    rank integer, ranked integer not null, state_rank integer, state_ranked integer not null
);
comment on table results.benchmark_summary is 'Geometric means of benchmarks over each utility''s last five years, with an 80% interval. A rank takes three years, and a filing for the newest.';

create table results.contributions (
    run_id varchar not null, utility_id integer not null, state varchar not null,
    year integer not null, outcome varchar not null,
    condition varchar not null, value double, factor double not null
);
comment on table results.contributions is 'For each utility''s last year: benchmarks.typical times every condition''s factor is the expected value.';

create table results.similar_utilities (
    run_id varchar not null, utility_id integer not null, state varchar not null,
    position integer not null, similar_id integer not null, similar_state varchar not null,
    distance double not null
);
comment on table results.similar_utilities is 'The ten utilities nearest to each in size, density, customer mix, ownership and place. distance is in standard deviations.';

create table results.benchmark_scores (
    run_id varchar not null, outcome varchar not null, size varchar not null,
    cases integer not null, mae double not null, peers_mae double not null, coverage double not null
);
comment on table results.benchmark_scores is 'Held-out mean absolute error of the log, for the benchmark and for the median of the same ownership, size and year, and the coverage of the 80% intervals.';

create table results.cost_rates (
    run_id varchar not null, source varchar not null, customer_class varchar not null,
    minutes double not null, usd double not null, dollar_year integer not null, note varchar
);
comment on table results.cost_rates is 'Dollars a customer and interruption, by its length. The first source gives the main figures, and all give the range.';

create table results.outage_costs (
    run_id varchar not null, utility_id integer not null, state varchar not null,
    year integer not null, events varchar not null, customer_class varchar not null,
    customers bigint not null, usd_per_interruption double,
    usd double not null, low double not null, high double not null, beyond_surveys boolean not null
);
comment on table results.outage_costs is 'Dollars a year: customers x SAIFI x the rate at CAIDI. low and high take each class at its lowest and highest source. The class total is the sum of the others.';

create table results.area_costs (
    run_id varchar not null, state varchar not null, year integer not null,
    events varchar not null, customer_class varchar not null,
    utilities integer not null, customers bigint not null,
    usd double not null, low double not null, high double not null,
    beyond_surveys_usd double not null, doubtful_usd double not null
);
comment on table results.area_costs is 'Sums of outage_costs by state, and for the nation as US, with the parts that lie beyond the surveys or come from doubtful filings.';

create table results.savings (
    run_id varchar not null, utility_id integer not null, state varchar not null,
    outcome varchar not null, first_year integer not null, last_year integer not null,
    made boolean not null, share_from double not null, share_to double not null,
    saidi_minutes double not null, saifi double not null, caidi_minutes double not null,
    minutes double not null, minutes_low double not null, minutes_high double not null,
    usd double not null, usd_low double not null, usd_high double not null,
    usd_per_percent double not null, beyond_surveys boolean not null, dollar_year integer not null,
    present_value double not null, present_value_low double not null,
    present_value_high double not null,
    life integer not null, discount_rate double not null, annuity double not null
);
comment on table results.savings is 'SAIDI minutes and dollars that each utility saves a year at the study''s estimate and the ends of its interval: for the roll-out that it has made, or else for the rest of one.';
