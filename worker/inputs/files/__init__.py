"""Read a file of posts: a table, JSON, a workbook or plain text."""
