package buffers

import (
	"bytes"
	"testing"
)

func TestSizesFitTheirClasses(t *testing.T) {
	capacities := map[int]int{}
	for size := 0; size <= largest; size += 1 + size/37 {
		class, capacity := sizeClass(size)
		if again, _ := sizeClass(capacity); again != class || capacity < size || size > smallest && capacity > size+size/4 {
			t.Fatalf("%d bytes get %d, in class %d and back to %d", size, capacity, class, again)
		}
		if known, ok := capacities[class]; ok && known != capacity {
			t.Fatalf("class %d holds both %d and %d bytes", class, known, capacity)
		}
		capacities[class] = capacity
	}
}

func TestReuse(t *testing.T) {
	for range 100 {
		Put(nil)
		Put(make([]byte, 1000)) // short of its class's 1,024
		dirty := Get(1001)
		if len(dirty) != 1001 || cap(dirty) != Capacity(1001) {
			t.Fatalf("got %d of %d bytes", len(dirty), cap(dirty))
		}
		copy(dirty[:cap(dirty)], bytes.Repeat([]byte{1}, cap(dirty)))
		Put(dirty[:3])
		if clean := GetZeroed(1024); bytes.Count(clean, []byte{0}) != 1024 {
			t.Fatal("a zeroed slice holds old bytes")
		}
	}
}
