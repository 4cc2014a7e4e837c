-- `meant` has the full names that :name stands for. It is SQL so that it works in Datasette too.
-- `written` is the name whole, and split at its last dot, since the first part may be a class that is re-exported.
written AS MATERIALIZED (
    SELECT CAST(:name AS TEXT) AS head, '' AS tail
    UNION ALL
    SELECT rtrim(dotted, '.'), substr(:name, length(dotted))
    FROM (SELECT rtrim(:name, replace(:name, '.', '')) AS dotted) AS split
    WHERE dotted <> '' AND NOT EXISTS (SELECT 1 FROM modules WHERE module = rtrim(dotted, '.'))
), bare AS MATERIALIZED (
    SELECT fullname || tail AS fullname, rank() OVER (ORDER BY
        module NOT IN ('builtins', 'typing'), kind <> 'class', NOT is_public,
        length(public_name) - length(replace(public_name, '.', ''))
    ) AS place
    FROM written JOIN symbols ON name = head
    WHERE class_fullname IS NULL
), defined AS MATERIALIZED (
    SELECT CAST(:name AS TEXT) AS fullname
    UNION SELECT 'builtins.' || :name
    UNION SELECT target || tail FROM written JOIN cross_refs ON fullname = head WHERE target IS NOT NULL
    UNION SELECT fullname FROM symbols WHERE public_name = :name
    UNION SELECT fullname FROM bare WHERE place = 1
), meant AS MATERIALIZED (
    -- The full names that the parameter stands for. The question itself follows.
    SELECT fullname FROM defined
    UNION SELECT type FROM symbols WHERE kind = 'alias' AND fullname IN (SELECT fullname FROM defined)
)
