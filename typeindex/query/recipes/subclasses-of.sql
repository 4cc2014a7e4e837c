-- Which of our classes descend from a class?
-- default class = builtins.Exception
WITH {meant :class}
SELECT project, class_fullname
FROM mros
WHERE origin = 'first_party' AND ancestor IN (SELECT fullname FROM meant) AND position > 0
ORDER BY project, class_fullname
