-- Which of our modules import a module?
-- default module = typing
SELECT project, module, line
FROM imports
WHERE origin = 'first_party'
  AND imported IN (SELECT CAST(:module AS TEXT) UNION SELECT target FROM cross_refs WHERE fullname = :module)
ORDER BY project, module
