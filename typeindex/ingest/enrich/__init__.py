"""The facts that a module's own entry does not give: public names, lines, package versions and uses."""
