-- Normalize the spelling of a county's name: 'Saint Mary''s County' and 'ST MARYS' give
-- 'stmarys'. "City" stays, since Baltimore and Richmond are each a county and a city.
create or replace macro county_key(name) as
    strip_accents(lower(name))
        .replace('&', ' and ')
        .regexp_replace('[^a-z0-9]+', ' ', 'g')
        .trim()
        .regexp_replace(
            '^county of | (county|co|parish|(city and )?borough|census area|municipality|municipio)$', ''
        )
        .regexp_replace('^city of (.*)', '\1 city')
        .regexp_replace('\bsaint(e?)\b', 'st\1', 'g')
        .replace(' ', '')
