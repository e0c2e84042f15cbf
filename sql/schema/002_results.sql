-- The results of every run of the study. Effects are changes in the log of the outcome, and
-- `low` and `high` are the ends of an interval.
create schema results;

create table results.runs (
    run_id varchar not null,
    created timestamp not null,
    version varchar not null,
    seed bigint not null,
    settings json not null,
    inputs json not null,
    summary json not null
);
comment on table results.runs is 'A row for each run: when (UTC), by which version, with which settings and input checksums, and its results.json.';

create table results.masks (
    run_id varchar not null, mask varchar[] not null, size integer not null,
    cells double not null, occupied integer not null,
    entropy double, miller_madow double, miller_madow_paper double, bic double,
    mse double, log_loss double, best_of_size varchar[] not null
);
comment on table results.masks is 'Every mask''s scores: entropies in bits, held-out MSE of the log outcome, and the criteria by which it is the best of its size.';

create table results.excess_risk (
    run_id varchar not null, mask varchar[] not null, size integer not null,
    cells double not null, "lambda" double not null, applies boolean not null,
    predicted double, observed double
);
comment on table results.excess_risk is 'The held-out MSE that larger masks add to the BIC mask''s: by Theorem 2, where it applies, and as observed.';

create table results.classes (
    run_id varchar not null, role varchar not null, variable varchar not null,
    label varchar not null, low double, high double, per_period boolean not null
);
comment on table results.classes is 'The classes of the output and of each input, lowest first: low <= value < high, unless edges are set year by year.';

create table results.rules (
    run_id varchar not null, cell integer not null, classes varchar[] not null,
    "rows" integer not null, entities integer not null, too_few boolean not null,
    level integer not null, outcome varchar not null, count integer not null, probability double
);
comment on table results.rules is 'The rule table: a row for each cell and output class. classes follows the order of rule_mask in the summary.';

create table results.cases (
    run_id varchar not null, cell integer not null, classes varchar[] not null,
    cluster integer not null, level integer not null, outcome varchar not null,
    count integer not null
);
comment on table results.cases is 'The rule table''s counts by utility (cluster), from which a what-if draws its intervals.';

create table results.counterfactual (
    run_id varchar not null, level integer not null, outcome varchar not null,
    before double, after double, change double, low double, high double
);
comment on table results.counterfactual is 'Each output class''s probability at low AMI (before) and at high AMI (after). Null where the groups are too small.';

create table results.major_factors (
    run_id varchar not null, factor varchar[] not null, "order" integer not null,
    entropy double, information double, low double, high double, "drop" double,
    successive_drop double, part_drop double, p_value double, cell_count double,
    confirmed boolean not null, major boolean not null
);
comment on table results.major_factors is 'Inputs and pairs of inputs against noise on tables of equal size, in nats.';

create table results.evidence (
    run_id varchar not null, variable varchar not null, statistic varchar not null,
    history_classes integer not null, "null" varchar not null,
    tested varchar[] not null, given varchar[] not null, entropy_drop double not null,
    p_value double, p_error double, movable double not null, draws integer not null
);
comment on table results.evidence is 'Permutation tests of each variable under each null. There is no p where under half of the rows can move.';

create table results.null_draws (
    run_id varchar not null, "null" varchar not null,
    low double not null, high double not null, count integer not null
);
comment on table results.null_draws is 'A histogram of the entropy drops, in bits, that each null gives for AMI.';

create table results.lag_effects (
    run_id varchar not null, lag integer not null, controls boolean not null,
    estimate double not null, low double not null, high double not null,
    "rows" integer not null, utilities integer not null
);
comment on table results.lag_effects is 'Fixed-effects estimates of full AMI by lag, without and with controls for outage recording and the standard.';

create table results.event_study (
    run_id varchar not null, event_year integer not null, adopters integer not null,
    estimate double not null, low double not null, high double not null
);
comment on table results.event_study is 'Adopters against those yet to adopt, by years since adoption. Year -1 is the baseline.';

create table results.sweep (
    run_id varchar not null, name varchar not null, outcome varchar not null,
    standard varchar not null, variation varchar not null, history_classes integer not null,
    "rows" integer, p_within_year double, p_history double, p_history_within_ownership double,
    p_history_within_ownership_state double, association varchar,
    estimate double, low double, high double, event_average double, pretrend_p double,
    effect varchar not null
);
comment on table results.sweep is 'The study under each variation, with the outcome''s past in two and in three classes. Null where the rows are too few.';

create table results.published_claim (
    run_id varchar not null, quantity varchar not null, printed varchar not null,
    ours varchar not null, reason varchar not null
);
comment on table results.published_claim is 'The figures that Shukla and Nutaro print, beside the same figures on this data.';

create table results.forecasts (
    run_id varchar not null, utility_id integer not null, state varchar not null,
    year integer not null, caidi double not null, low double not null, high double not null,
    p_good double not null, p_middling double not null, p_poor double not null,
    years_known integer not null
);
comment on table results.forecasts is 'Next year''s CAIDI without major event days, in minutes, with an 80% interval and the chance of each tertile.';

create table results.backtest (
    run_id varchar not null, method varchar not null, mae double not null,
    difference double, low double, high double
);
comment on table results.backtest is 'Mean absolute error in minutes by rolling origin. difference is FIR''s less the method''s, with a paired 95% interval.';
