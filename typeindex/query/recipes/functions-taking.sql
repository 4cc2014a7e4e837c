-- Which of our functions have a type anywhere in a parameter?
-- default type = builtins.str
SELECT DISTINCT project, fullname
FROM type_mentions
WHERE origin = 'first_party' AND role = 'argument' AND mentioned = :type
ORDER BY project, fullname
