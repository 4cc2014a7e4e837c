"""The section on growth: what each command, page, recipe, rule and view costs in an index ten times as large."""
