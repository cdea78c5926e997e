package text

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// charset is what is known of a stream's bytes.
type charset int

const (
	onlyASCIISoFar charset = iota
	isUTF8
	isWestern  // Windows-1252, which includes Latin-1
	transcoded // to UTF-8, with U+FFFD for bytes that had no meaning
)

var (
	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
)

var byteOrderMarks = []struct {
	mark     string
	encoding encoding.Encoding
}{
	{"\xef\xbb\xbf", unicode.UTF8},
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xff\xfe", utf16LE},
	{"\xfe\xff", utf16BE},
}

// decode trusts a byte order mark above the table's option, since it is the
// file's own word.
func (s *stream) decode(source *bufio.Reader, named encoding.Encoding) (*bufio.Reader, error) {
	head, err := peek(source, 1024)
	if err != nil {
		return nil, err
	}
	if named == nil {
		named = unmarkedUTF16(head)
	}
	for _, known := range byteOrderMarks {
		if bytes.HasPrefix(head, []byte(known.mark)) {
			named = known.encoding
			_, err = source.Discard(len(known.mark))
			break
		}
	}
	switch named {
	case nil:
	case unicode.UTF8:
		s.charset = isUTF8
	default:
		s.charset, source = transcoded, buffered(named.NewDecoder().Reader(source), headBytes)
	}
	return source, err
}

// unmarkedUTF16 knows it by the zero beside each ASCII character.
func unmarkedUTF16(head []byte) encoding.Encoding {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch enough := len(head)/8 + 1; {
	case zeros[1] > enough && zeros[1] > 8*zeros[0]:
		return utf16LE
	case zeros[0] > enough && zeros[0] > 8*zeros[1]:
		return utf16BE
	}
	return nil
}

// asUTF8 returns a record as UTF-8. The first with a character outside ASCII
// settles the encoding for the rest of the file.
func (s *stream) asUTF8(record []byte) (_ []byte, ok bool) {
	if isASCII(record) {
		return record, true
	}
	valid := utf8.Valid(record)
	if s.charset == onlyASCIISoFar {
		if s.charset = isWestern; valid {
			s.charset = isUTF8
		}
	}
	switch s.charset {
	case isUTF8:
		return record, valid
	case isWestern:
		if valid || !looksWestern(record) {
			return nil, false
		}
		record, _ = charmap.Windows1252.NewDecoder().Bytes(record) // it replaces, and never fails
	}
	return record, !bytes.ContainsRune(record, utf8.RuneError)
}

func isASCII(text []byte) bool {
	var seen uint64
	for ; len(text) >= 8; text = text[8:] {
		seen |= binary.LittleEndian.Uint64(text)
	}
	for _, b := range text {
		seen |= uint64(b)
	}
	return seen&0x8080808080808080 == 0
}

// looksWestern tells accents, which stand among plain letters, from other
// scripts, whose words are runs of high bytes.
func looksWestern(text []byte) bool {
	const longestRun = 3
	run := 0
	for _, b := range text {
		if run++; b < utf8.RuneSelf {
			run = 0
		} else if run > longestRun {
			return false
		}
	}
	return true
}
