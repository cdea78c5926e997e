! SELEC 1
! FROM missing
! SELECT missing FROM sales
! SELECT missing(id) FROM sales
! SELECT id FROM sales, items
! SELECT id, count(*) FROM sales
! SELECT id FROM sales LIMIT -1
! SELECT name::INTEGER FROM items
! SELECT id FROM sales WHERE region::INTEGER = 1
! SELECT id FROM sales WHERE id = 'seven'
! SELECT id + 9223372036854775300 FROM sales
! SELECT (SELECT id FROM items)
! SELECT CASE WHEN id = 599 THEN error('the last row') ELSE id END FROM sales
! SELECT sum(id + 9000000000000000000) FROM sales
