-- Which fields of our pydantic models have a type anywhere in their annotation?
-- default type = builtins.str
WITH {meant :type}, declared AS MATERIALIZED (
    SELECT project, snapshot_id, module, symbol_id, class_id, fullname, type, line
    FROM symbols
    WHERE origin = 'first_party' AND kind = 'attribute' AND NOT is_classvar AND NOT is_instance_attribute
      AND substr(name, 1, 1) <> '_' AND name <> 'model_config'
), models AS MATERIALIZED (
    SELECT class_id FROM mros
    WHERE origin = 'first_party' AND ancestor IN ('pydantic.main.BaseModel', 'pydantic.v1.main.BaseModel')
), typed AS MATERIALIZED (
    SELECT symbol_id FROM type_mentions
    WHERE origin = 'first_party' AND mentioned IN (SELECT fullname FROM meant) AND role = 'value'
)
SELECT d.project, m.path, d.line, d.fullname, d.type
FROM declared d
JOIN modules m USING (project, snapshot_id, module)
WHERE d.class_id IN (SELECT class_id FROM models) AND d.symbol_id IN (SELECT symbol_id FROM typed)
ORDER BY d.project, m.path, d.line, d.fullname
