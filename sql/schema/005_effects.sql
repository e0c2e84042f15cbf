-- The study gains a robust estimator, and estimates its effect group by group.

create table results.subgroup_effects (
    run_id varchar not null, dimension varchar not null, subgroup varchar not null,
    units integer not null, changed integer not null,
    estimate double not null, low double not null, high double not null,
    low_adjusted double not null, high_adjusted double not null,
    mean_estimate double, mean_low double, mean_high double
);
comment on table results.subgroup_effects is 'The effect, in log points, by ownership, size, region, year of adoption and earlier outcome. changed counts the units whose treatment changed. The adjusted intervals hold for all the groups at once. mean_estimate is by least squares.';
comment on table results.lag_effects is 'The effect of one step of the treatment, in log points, by lag. With controls, outage recording and the standard are held fixed too.';

-- Earlier runs used least squares, and averaged the event study over all years after adoption.
update results.runs set
    settings = json_merge_patch(settings, '{"estimator": "least_squares"}'),
    summary = json_merge_patch(summary, json_object(
        'settings', json_object('estimator', 'least_squares'),
        'lag_effects', null,
        'event_study', (
            select json_object('first_year', min(event_year), 'last_year', max(event_year))
            from results.event_study as years
            where years.run_id = runs.run_id and event_year > 0
            having count(*) > 0
        )
    ));
