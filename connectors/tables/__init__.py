"""The one reader of users' tables: CSV, workbooks and JSON Lines, as people save them."""
