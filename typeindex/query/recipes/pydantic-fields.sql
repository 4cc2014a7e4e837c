-- Which fields of our pydantic models have a type anywhere in their annotation?
-- default type = builtins.str
WITH models AS MATERIALIZED (
    SELECT project, snapshot_id, class_id FROM mros
    WHERE origin = 'first_party' AND ancestor IN ('pydantic.main.BaseModel', 'pydantic.v1.main.BaseModel')
), declared AS MATERIALIZED (
    SELECT project, snapshot_id, module, symbol_id, fullname, type, line
    FROM models
    JOIN symbols USING (project, snapshot_id, class_id)
    WHERE kind = 'attribute' AND NOT is_classvar AND NOT is_instance_attribute
      AND substr(name, 1, 1) <> '_' AND name <> 'model_config'
)
SELECT d.project, m.path, d.line, d.fullname, d.type
FROM declared d
JOIN modules m USING (project, snapshot_id, module)
WHERE d.symbol_id IN (SELECT symbol_id FROM type_mentions WHERE mentioned = :type AND role = 'value')
ORDER BY d.project, m.path, d.line, d.fullname
