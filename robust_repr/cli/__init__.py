"""The `robust-repr` command. Start at `main`; each subcommand is the module of its name.

`options`, `own_data` and `model_io` hold the flags and files that several of them share.
"""
