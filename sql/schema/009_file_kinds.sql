-- The kinds of source file that the datasets declare, for the models and checks to read.
create table raw.file_kinds (
    kind varchar not null,
    raw_tables varchar[] not null,
    key_columns varchar[] not null,
    optional_columns varchar[] not null,
    parser_version integer not null,
    contents varchar,
    min_row_ratio double
);
comment on table raw.file_kinds is 'The declared kinds of source file, and the version of the parser of each.';
