-- Which of our annotated functions does a decorator turn into Any?
SELECT project, fullname, signature
FROM functions
WHERE origin = 'first_party' AND decorated_type = 'Any' AND return_type IS NOT NULL
ORDER BY project, fullname
