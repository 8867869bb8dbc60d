-- Format 2 to 3. New tables and new nullable columns need no statement here: the migration copies the stored rows,
-- by column name, into tables that are created from sql/tables.
DELETE FROM work.job WHERE key = 'schema';
