package decode

// appendArray adds an array as nested lists.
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
		return errDepth
	}
	for i := range dimensions {
		if wire.Uint32(value[16+8*i:]) != 1 {
			return errBounds
		}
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

// appendMembers adds those of a row, each of which comes after its type.
func (c *column) appendMembers(value []byte) (err error) {
	if len(value) < 4 {
		return errMalformed
	}
	if int(wire.Uint32(value)) != len(c.members) {
		return ErrChanged
	}
	value = value[4:]
	for i := range c.members {
		if len(value) < 4 {
			return errMalformed
		}
		if member := &c.members[i]; member.oid != wire.Uint32(value) {
			err = member.expect(wire.Uint32(value))
		}
		if err == nil {
			value, err = c.members[i].appendElement(value[4:])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
