# What the cuda back end needs at build time.
