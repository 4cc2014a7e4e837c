-- Which of our functions return something with an Any in it, and why?
SELECT project, fullname, return_type, any_cause
FROM functions
WHERE origin = 'first_party' AND any_cause IS NOT NULL
ORDER BY project, fullname
