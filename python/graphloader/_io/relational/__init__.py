"""Tables joined by keys, as a graph.

`table` describes one, and `sqlite` and `schema` get such descriptions from a database or a file.
`draft` reads each, `keys` turns references into rows, and `times` gives the rows their times. All
but `table` need the `files` extra.
"""
