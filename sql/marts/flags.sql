-- What each quality flag in utility_years means. A flag changes no index.
select flag, label, doubtful, meaning
from (values
    ('implausible_caidi', 'Implausible CAIDI', true,
        'Without major event days, the average interruption lasted under 10 or over 1,000 minutes.'),
    ('implausible_saifi', 'Implausible SAIFI', true,
        'The average customer had over 50 interruptions in the year.'),
    ('unlike_own_history', 'Unlike its other years', true,
        'Without major event days, CAIDI is over 5 times or under a fifth of the utility''s median, or SAIFI over 10 times or under a tenth.'),
    ('inconsistent_indices', 'Inconsistent indices', true,
        'An index is negative, or is larger with some events left out than with all of them.'),
    ('copied_row', 'Same as another utility', true,
        'Another utility filed exactly the same indices that year, so one may be a copy.'),
    ('repeated_year', 'Same as the year before', true,
        'The utility filed exactly the same indices the year before.'),
    ('zero_index', 'Zero for a blank', false,
        'An index is zero, which filers enter for no answer. It counts in EIA''s totals, but earns no rank.'),
    ('standard_switch', 'Changed standard', false,
        'The utility changed between the IEEE standard and another, so earlier years may not compare.'),
    ('few_meters', 'Meters left out', false,
        'The utility listed under 80% as many meters as customers, so its AMI share is taken of its customers.'),
    ('ami_share_fell', 'AMI share fell', false,
        'An AMI share of 10% or more fell by over half from the filing before, so one of the two is likely a slip.')
) as definitions (flag, label, doubtful, meaning)
