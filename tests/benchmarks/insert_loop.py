"""What people write for themselves: one insert for each row, all in one transaction."""

import sys

import sqlalchemy as sa

source, target = map(sa.create_engine, sys.argv[1:])
schema = sa.MetaData()
schema.reflect(source)
schema.create_all(target)
with source.connect() as reading, target.begin() as writing:
    for table in schema.sorted_tables:
        for row in reading.execute(table.select()).mappings():
            writing.execute(table.insert(), row)
