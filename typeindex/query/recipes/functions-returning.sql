-- Which functions return a type?
-- default type = builtins.str
SELECT DISTINCT fullname, public_name, signature
FROM functions
WHERE return_type = :type
ORDER BY fullname, signature
