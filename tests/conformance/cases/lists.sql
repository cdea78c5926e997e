-- @threes and @evens are lists long enough to be bound as stand-ins. @keys is an OR of
-- composite keys, some of them twice, that is long enough to become a join.
SELECT id FROM sales WHERE item + 0 IN (@threes) AND item + 0 NOT IN (@evens)
SELECT id FROM sales WHERE (qty + 0 NOT IN (@threes, NULL)) IS NULL
SELECT id FROM sales WHERE price + 0 IN (@threes, 0.37, 0.745)
SELECT i.id, s.id AS sale FROM items i LEFT JOIN (FROM sales WHERE id + 1 IN (@threes)) s ON s.id = i.id
SELECT id FROM sales WHERE @keys
SELECT id FROM sales WHERE NOT @keys
SELECT id FROM sales WHERE (@keys AND id < 300) OR qty IS NULL
