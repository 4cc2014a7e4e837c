-- Which deprecated names does our code import or use?
WITH deprecated AS MATERIALIZED (
    SELECT DISTINCT project, fullname, deprecation_message FROM symbols WHERE is_deprecated AND fullname IN (
        SELECT target FROM cross_refs WHERE origin = 'first_party' UNION SELECT used FROM uses WHERE origin = 'first_party'
    )
), used AS MATERIALIZED (
    SELECT project, module, target AS fullname FROM cross_refs WHERE origin = 'first_party'
    UNION
    SELECT project, module, used FROM uses WHERE origin = 'first_party'
)
SELECT fullname, deprecation_message, count(DISTINCT project) AS projects, count(*) AS modules
FROM deprecated
JOIN used USING (project, fullname)
GROUP BY fullname, deprecation_message
ORDER BY modules DESC, fullname
