"""The rules of the index, as pure functions.

`comparison` puts each run in a comparison group, and `standing` gives a group's ranks, levels and notices.
`verdict` says what a rerun found, by `time_rules` and `replay`.
The index derives its stored facts again whenever a file here changes.
"""
