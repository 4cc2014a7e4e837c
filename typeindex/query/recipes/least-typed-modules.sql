-- Which of our modules have the most slots that are Any or not annotated?
SELECT project, module, slots, any_slots, unannotated_slots
FROM coverage
WHERE origin = 'first_party' AND typed_slots < slots
ORDER BY slots - typed_slots DESC, project, module
