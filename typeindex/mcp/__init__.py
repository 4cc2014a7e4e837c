"""The questions for a coding assistant, as a server of the Model Context Protocol. It needs the `mcp` extra."""
