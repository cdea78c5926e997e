package decode

import "flightgate/pushdown"

// appendArray adds an array as nested lists. Lower bounds are dropped.
func (c *column) appendArray(value []byte) error {
	if len(value) < 12 {
		return errMalformed
	}
	dimensions, oid := int(wire.Uint32(value)), wire.Uint32(value[8:])
	if len(value) < 12+8*dimensions {
		return errMalformed
	}
	if dimensions == 0 {
		c.endValue()
		c.rows++
		return nil
	}
	depth, leaf := 0, c
	for ; leaf.element != nil; leaf = leaf.element {
		depth++
	}
	if dimensions != depth {
		return pushdown.Errorf(pushdown.OutOfRange, "an array has %d dimensions, but the column declares %d; "+
			"declare as many pairs of brackets as the values have, or cast the column to text in a view", dimensions, depth)
	}
	if leaf.oid != oid {
		if err := leaf.expect(oid); err != nil {
			return err
		}
	}
	_, err := c.appendLevel(value[12:12+8*dimensions], value[12+8*dimensions:])
	return err
}

// appendLevel adds one list of the outermost of the bounds, and returns the
// elements after it.
func (c *column) appendLevel(bounds, elements []byte) (rest []byte, err error) {
	length, child := int(wire.Uint32(bounds)), c.element
	if length > len(elements)/4 {
		return nil, errMalformed
	}
	if child.rows+length > child.capacity {
		child.reserve(max(2*child.capacity, child.rows+length))
	}
	for range length {
		if len(bounds) > 8 {
			elements, err = child.appendLevel(bounds[8:], elements)
		} else {
			elements, err = child.appendElement(elements)
		}
		if err != nil {
			return nil, err
		}
	}
	c.used += length
	c.endValue()
	c.rows++
	return elements, nil
}

func (c *column) appendElement(elements []byte) (rest []byte, err error) {
	if len(elements) < 4 {
		return nil, errMalformed
	}
	size, rest := int(int32(wire.Uint32(elements))), elements[4:]
	switch {
	case size < 0:
		return rest, c.append(nil)
	case size > len(rest):
		return nil, errMalformed
	}
	return rest[size:], c.append(rest[:size])
}
