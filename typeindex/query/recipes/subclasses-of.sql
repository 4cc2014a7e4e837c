-- Which of our classes descend from a class?
-- default class = builtins.Exception
SELECT project, class_fullname
FROM mros
WHERE origin = 'first_party' AND ancestor = :class AND position > 0
ORDER BY project, class_fullname
