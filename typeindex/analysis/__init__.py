"""Pure logic over the model: public names, and how types relate. Nothing here reads a cache or a database."""
