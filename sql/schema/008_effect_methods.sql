-- A result says by which method and estimator its effect was estimated, how its errors were
-- clustered, and which direction of its outcome is good.

-- Earlier runs used the two-way regression, and took a fall as a benefit. Their settings do not get
-- the method, so that a published study is repeated with the default one.
update results.runs set summary = json_merge_patch(summary, json_object(
    'format', 3,
    'method', 'two_way',
    'estimator', if(
        (summary ->> '$.settings.estimator') = 'robust'
            and (summary ->> '$.readings[0].name') is not distinct from 'typical',
        'robust',
        'least_squares'
    ),
    'question', json_object(
        'outcome', json_object('better', 'lower'),
        'cluster', if(
            coalesce(summary ->> '$.question.treatment.level', 'utility') = 'utility'
                and coalesce(summary ->> '$.question.outcome.level', 'utility') = 'utility',
            'utility_id',
            'state'
        )
    )
));

comment on table results.lag_effects is 'The effect of a lasting rise of one step in the treatment, in log points, by the years since. With the method two_way, each lag is a regression of its own. With controls, outage recording and the standard are held fixed too.';
