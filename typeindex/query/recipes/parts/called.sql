-- `called` has the occurrences of :name. A call of a class has the class in `occurrences`, and its constructor in `calls`.
{meant :name}, called AS MATERIALIZED (
    SELECT occurrence_id FROM calls WHERE target IN (SELECT fullname FROM meant)
    UNION SELECT occurrence_id FROM occurrences WHERE target IN (SELECT fullname FROM meant)
    UNION SELECT occurrence_id FROM occurrences WHERE written_path = :name
)
