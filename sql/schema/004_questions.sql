-- Runs get a name and a role, and their results become typed: numbers and codes, no sentences.

-- Format 2 knew one question. `as_paper` is whether a run had the paper's rows and classes.
create temporary table old_runs as
select
    run_id,
    settings ->> 'outcome' as outcome,
    settings ->> 'subset' as subset,
    settings ->> 'standard' as standard,
    json_contains(settings, '{
        "outcome": "caidi_no_med", "standard": "any", "subset": "all", "leave_out_flagged": false,
        "exclusions": "", "max_lag": 3, "same_year": false, "max_mask_size": 9,
        "output_classes": 3, "history_classes": 2, "revenue_classes": 3, "holdout_years": 5
    }')
        and (settings -> 'ami_edges')::double[] = [1 / 3, 2 / 3]
        and json_array_length(settings, 'rule_mask') = 0 as as_paper,
    as_paper and json_contains(settings, '{
        "effect_lag": 2, "adoption_share": 0.5, "event_years": 4, "large_benefit": 0.05,
        "alpha": 0.05
    }') as is_default,
    -- Within one ownership, `history` is the same test as the null after it.
    list_filter(
        summary ->> '$.evidence[*].null',
        lambda name: name != 'history'
            or subset not in ('investor_owned', 'cooperative', 'municipal')
    ) as nulls
from results.runs;

alter table results.runs add column name varchar;
alter table results.runs add column role varchar;

update results.runs as run set
    role = if(is_default, 'default', 'side'),
    name = coalesce(
        if(is_default, 'default', null),
        nullif(concat_ws(
            '-', nullif(outcome, 'caidi_no_med'), nullif(standard, 'any'), nullif(subset, 'all')
        ), ''),
        run.run_id
    ),
    summary = json_merge_patch(
        summary,
        '{
            "run": null, "seed": null, "findings": null, "selections": null,
            "verdict": {"headline": null, "text": null},
            "notes": null, "excess_risk": null, "major_factors": null, "evidence": null,
            "published_claim": null, "sweep": null, "lag_effects": null,
            "regime": {"title": null, "advice": null},
            "counterfactual": {"too_few": null, "classes": null, "text": null}
        }',
        json_object(
            'format', 2,
            'association', summary ->> '$.verdict.association',
            'effect', summary ->> '$.verdict.effect',
            'nulls', nulls,
            'untested', (
                select coalesce(list("null" order by rowid), []) from results.evidence as test
                where test.run_id = run.run_id and variable = 'ami_share' and p_value is null
                    and statistic = 'largest_drop' and history_classes = 2
                    and list_contains(nulls, "null")
            ),
            'utilities', (
                select count(distinct cluster) from results.cases where cases.run_id = run.run_id
            ),
            'funnel', list_transform(json_extract(summary, '$.funnel[*]'), lambda step: json_object(
                'needs', case
                    when (step ->> 'step') like 'Utility-years%' then 'filing'
                    when (step ->> 'step') like 'In the chosen group%' then 'group'
                    when (step ->> 'step') like '%for the year' then 'outcome'
                    when (step ->> 'step') like '%each lagged year' then 'lags'
                    else 'input'
                end,
                'variable', case
                    when (step ->> 'step') like '%revenue%' then 'revenue_per_customer'
                    when (step ->> 'step') like '%AMI%' then 'ami_share'
                    when (step ->> 'step') like '%AI_I %' then outcome
                    else ''
                end,
                'rows', step -> 'rows'
            )),
            'paper', (
                select json_object(
                    'rows_with_three_lags', max(figure) filter (quantity = 'Rows')::integer,
                    'units_ever', max(figure) filter (quantity = 'Utilities')::integer,
                    'two_lags_rmse_minutes', max(ours) filter (quantity like '%R1 R2, m%')::double,
                    'all_inputs_rmse_minutes', max(ours) filter (quantity like '%all nine%')::double
                )
                from (
                    select *, replace(regexp_extract(reason, '\d[\d,]*'), ',', '') as figure
                    from results.published_claim
                ) as claim
                where claim.run_id = run.run_id and as_paper
                having count(*) > 0
            ),
            'question', json_object(
                'outcome', json_object(
                    'name', outcome,
                    'label', upper(outcome[:5]) || case outcome[7:]
                        when 'no_med' then ' without major events'
                        when 'all' then ' with major events'
                        else ' with loss of supply removed'
                    end,
                    'short', upper(outcome[:5]),
                    'unit', if(outcome like 'saifi%', 'outages a customer', 'minutes'),
                    'kind', 'amount',
                    'letter', 'R'
                ),
                'treatment', json_object(
                    'name', 'ami_share', 'label', 'share of smart meters', 'short', 'AMI',
                    'noun', 'smart meters', 'kind', 'share', 'letter', 'A',
                    'threshold', settings -> 'adoption_share'
                ),
                'inputs', [json_object(
                    'name', 'revenue_per_customer', 'label', 'revenue per customer',
                    'short', 'revenue per customer', 'unit', 'dollars', 'kind', 'amount',
                    'letter', 'S'
                )]
            )
        )
    )
from old_runs
where old_runs.run_id = run.run_id;

comment on table results.runs is 'A row for each run: its name; its role (side, or the main study by default, served or published); when (UTC), by which version, with which settings and input checksums; and its typed result (summary).';

create view results.main_run as
select * from results.runs where role != 'side' order by rowid desc limit 1;
comment on view results.main_run is 'The newest run of the main study, which reports and scorecards show.';

-- A variation was described in words. Now each setting that the sweep may change is a column.
alter table results.sweep rename to old_sweep;
create table results.sweep (
    run_id varchar not null, variation integer not null, is_study boolean not null,
    outcome varchar not null, standard varchar not null, max_lag integer, effect_lag integer,
    ami_edges double[], subset varchar, condition varchar, leave_out_flagged boolean,
    without_listed boolean, history_classes integer not null, "rows" integer,
    p_within_year double, p_history double, p_history_within_ownership double,
    p_history_within_ownership_state double, p_state_history double,
    p_state_history_within_region double, association varchar,
    estimate double, low double, high double, event_average double, pretrend_p double,
    effect varchar not null
);
comment on table results.sweep is 'The study under each variation, with the outcome''s past in two and in three classes. A setting is null where it is the study''s own; a figure, where the rows are too few. Estimates are in log points.';

insert into results.sweep by name
select
    old.* exclude (name, variation),
    (row_number() over (partition by run_id order by old.rowid) + 1) // 2 as variation,
    old.variation = '' and (old.outcome, old.standard) = (run.outcome, run.standard) as is_study,
    try_cast(regexp_extract(old.variation, 'lags up to (\d)', 1) as integer) as max_lag,
    try_cast(regexp_extract(old.variation, 'effect at lag (\d)', 1) as integer) as effect_lag,
    try_cast(regexp_extract(old.variation, '\[.*\]') as double[]) as ami_edges,
    coalesce(
        nullif(replace(regexp_extract(old.variation, '([\w-]+) utilities', 1), '-', '_'), ''),
        nullif(regexp_extract(old.variation, 'with (over|under) 100,000', 1), '') || '_100k'
    ) as subset,
    nullif(old.variation like '%without doubtful%', false) as leave_out_flagged,
    nullif(old.variation like '%without listed%', false) as without_listed
from results.old_sweep as old join old_runs as run using (run_id)
order by old.rowid;
drop table results.old_sweep;
drop table old_runs;

alter table results.null_draws add column history_classes integer;
update results.null_draws set history_classes = (settings ->> 'history_classes')::integer
from results.runs where runs.run_id = null_draws.run_id;

create table results.samples (
    run_id varchar not null, utility_id integer not null, state varchar not null,
    year integer not null, sample varchar not null
);
comment on table results.samples is 'The filings that each sample used: masks (the complete rows) or effect (the verdict''s estimate). Runs of gridfir 0.1 did not record them.';

create table results.unmatched_rows (
    run_id varchar not null, file varchar not null, utility_id varchar, state varchar,
    county varchar, year varchar, unknown varchar
);
comment on table results.unmatched_rows is 'The rows of a user''s file that match no filing, with their keys as typed. unknown is the first key that no filing has.';

comment on table results.published_claim is 'The published claim as gridfir 0.1 worded it. Later runs keep only numbers, and their reports word them.';
comment on table results.cases is 'The rule table''s counts by cluster (a utility, or a state), from which a what-if draws its intervals.';
comment on table results.counterfactual is 'Each output class''s probability at the treatment''s lowest class (before) and its highest (after), among those with a high earlier outcome and low revenue. Null where the groups are too small.';
comment on table results.null_draws is 'A histogram of the entropy drops, in bits, that each null gives for the treatment.';
