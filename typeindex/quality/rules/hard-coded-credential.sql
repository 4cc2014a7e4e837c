-- A credential is written in the code, as a variable's value, a parameter's default or an argument.
--
-- It goes by the marks that stand for secrets in the index. Tests and enum members are left out, since their strings
-- are seldom real. A function's local variables are not in the index. It needs the calls that `scan` records.
WITH constants AS MATERIALIZED (
    SELECT snapshot_id, module, origin, line, fullname, kind, value FROM symbols
    WHERE has_secret OR value LIKE '%<hidden>%'
), passed_on AS MATERIALIZED (
    -- A constant is told where it is written, and not again on each line that passes it.
    SELECT snapshot_id, module, line FROM occurrences
    WHERE role = 'read'
        AND (snapshot_id, target) IN (SELECT snapshot_id, fullname FROM constants WHERE value IS NOT NULL)
), defaults AS MATERIALIZED (
    SELECT snapshot_id, signature_id, name FROM arguments
    WHERE origin = 'first_party' AND default_value LIKE '%<hidden>%'
), marked AS MATERIALIZED (
    SELECT snapshot_id, module, line, fullname AS name FROM constants
    WHERE origin = 'first_party' AND kind <> 'enum_member'
    UNION
    SELECT snapshot_id, f.module, f.line, f.fullname || '(' || d.name || ')'
    FROM defaults d JOIN functions f USING (snapshot_id, signature_id)
    UNION
    SELECT snapshot_id, module, line,
        coalesce(target, '') || '(' || coalesce(keyword, CASE WHEN is_certain THEN parameter END, '...') || ')'
    FROM call_arguments
    WHERE origin = 'first_party' AND value LIKE '%<hidden>%'
        AND (snapshot_id, module, line) NOT IN (SELECT * FROM passed_on)
)
SELECT m.project, m.path, marked.line, marked.name
FROM marked JOIN modules m USING (snapshot_id, module)
WHERE NOT m.is_test
