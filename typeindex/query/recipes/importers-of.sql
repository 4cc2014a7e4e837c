-- Which of our modules import a module?
-- default module = typing
SELECT project, module, line
FROM imports
WHERE origin = 'first_party' AND imported = :module
ORDER BY project, module
