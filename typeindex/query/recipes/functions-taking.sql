-- Which of our functions have a type anywhere in a parameter?
-- default type = builtins.str
WITH {meant :type}
SELECT DISTINCT project, fullname
FROM type_mentions
WHERE origin = 'first_party' AND role = 'argument' AND mentioned IN (SELECT fullname FROM meant)
ORDER BY project, fullname
