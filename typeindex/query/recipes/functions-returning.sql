-- Which functions return a type?
-- default type = builtins.str
WITH {meant :type}
SELECT DISTINCT fullname, public_name, signature
FROM functions
WHERE return_type IN (SELECT fullname FROM meant)
ORDER BY fullname, signature
