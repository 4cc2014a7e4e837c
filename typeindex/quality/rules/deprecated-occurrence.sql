-- Something deprecated is named, or a deprecated overload is called.
--
-- It needs the occurrences that `scan` records.

-- recipe deprecated-occurrences
