"""The pages. Each module has `ROUTES`: its URL rules, with the function that makes each page."""
