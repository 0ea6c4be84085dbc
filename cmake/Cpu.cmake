# What the cpu back end needs at build time.
