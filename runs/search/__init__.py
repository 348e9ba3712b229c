"""Finding operations and runs, the same way on both databases.

Writing: `entries` reads an operation from the catalog, `terms` says what it is found under, and `index` stores that.
Reading: `query_reading` parses the text, `scoring` and `matching` find the operations, and `results` makes the page.
"""
