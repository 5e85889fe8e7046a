"""The subcommands of `wick`, a module each, which __main__.py lists.

A module's docstring is its help. `declare(parser)` adds its arguments, and `run(arguments)` does the work or raises.
All are imported for every command, so each imports what is slow or optional inside `run`.
"""
