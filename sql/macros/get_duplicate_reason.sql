-- The reason to reject a row whose key is duplicated, or null to keep the row.
create or replace macro get_duplicate_reason(is_duplicate, is_conflicting) as case
    when is_conflicting then 'the utility is listed twice, with different figures'
    when is_duplicate then 'repeats a utility and state, and adds nothing'
end
