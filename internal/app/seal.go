package app

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"slices"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/encoding/protowire"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// A sealed value is a header, then its owner and parts, compressed and
// encrypted with AES-GCM. The header is:
//
//	magic (3)  version (1)  kind (1)  key id (4)  salt (24)
//
// Each value has its own key, derived from the header. So the header is
// authenticated, and no number of tickets wears the server's key out.
const (
	sealMagic   = "\xffFG" // starts no UTF-8 text and no Flight SQL command
	sealVersion = 1

	versionAt    = len(sealMagic)
	kindAt       = versionAt + 1
	keyIDAt      = kindAt + 1
	saltAt       = keyIDAt + 4
	headerLength = saltAt + 24
)

// sealedKind keeps one kind of value from passing for another.
type sealedKind struct {
	tag          byte
	parts        int
	name, remedy string
}

var (
	sealedTicket = sealedKind{'t', 3, "ticket", "run the query again"}
	sealedHandle = sealedKind{'p', 4, "prepared statement handle", "prepare the statement again"}
)

func (k sealedKind) forged() error {
	return invalid("the %s is not valid: it was changed, or not issued by this server; %s", k.name, k.remedy)
}

// ErrForgedTicket refuses bytes that are no ticket of any kind.
var ErrForgedTicket = sealedTicket.forged()

// IsSealed tells a ticket from SQL text or a Flight SQL command.
func IsSealed(data []byte) bool { return bytes.HasPrefix(data, []byte(sealMagic)) }

// sealer hides values from the clients that carry them. It is safe for concurrent use.
type sealer struct {
	key, keyID []byte
	encoder    *zstd.Encoder
	decoder    *zstd.Decoder
}

func newSealer(key []byte) (*sealer, error) {
	keyID, err := hkdf.Expand(sha256.New, key, "key id", saltAt-keyIDAt)
	if err != nil {
		return nil, err
	}
	// Used on whole buffers, neither starts a goroutine or needs closing.
	encoder, err := zstd.NewWriter(nil,
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(256<<10))
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(nil)
	return &sealer{key, keyID, encoder, decoder}, err
}

// zeroNonce is safe because each key seals one value.
var zeroNonce = make([]byte, 12)

func (s *sealer) cipherFor(header []byte) cipher.AEAD {
	key := must(hkdf.Expand(sha256.New, s.key, string(header), 32))
	return must(cipher.NewGCM(must(aes.NewCipher(key))))
}

// must is for calls that fail only on lengths, which are constants here.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *sealer) seal(kind sealedKind, owner auth.Principal, parts ...[]byte) []byte {
	plain := protowire.AppendString(nil, owner.ID())
	for _, part := range parts {
		plain = protowire.AppendBytes(plain, part)
	}
	header := slices.Concat([]byte(sealMagic), []byte{sealVersion, kind.tag}, s.keyID, make([]byte, headerLength-saltAt))
	_, _ = rand.Read(header[saltAt:]) // never fails
	return s.cipherFor(header).Seal(header, zeroNonce, s.encoder.EncodeAll(plain, nil), nil)
}

// open returns the parts that were sealed for who.
func (s *sealer) open(kind sealedKind, who auth.Principal, sealed []byte) ([][]byte, error) {
	switch {
	case len(sealed) < headerLength || !IsSealed(sealed) || sealed[kindAt] != kind.tag:
		return nil, kind.forged()
	case sealed[versionAt] != sealVersion:
		return nil, invalid("the %s is not valid for this version of Flightgate; %s", kind.name, kind.remedy)
	case !bytes.Equal(sealed[keyIDAt:saltAt], s.keyID):
		return nil, invalid("the %s is not valid here: it was sealed with another key, and replicas must share one; %s", kind.name, kind.remedy)
	}
	compressed, err := s.cipherFor(sealed[:headerLength]).Open(nil, zeroNonce, sealed[headerLength:], nil)
	if err != nil {
		return nil, kind.forged()
	}
	plain, err := s.decoder.DecodeAll(compressed, nil)
	if err != nil {
		return nil, kind.forged()
	}
	parts := make([][]byte, 1+kind.parts)
	for i := 0; i < len(parts) && len(plain) > 0; i++ { // an earlier release may have sealed fewer
		part, length := protowire.ConsumeBytes(plain)
		if length < 0 {
			return nil, kind.forged()
		}
		parts[i], plain = part, plain[length:]
	}
	if string(parts[0]) != who.ID() {
		return nil, pushdown.Errorf(pushdown.PermissionDenied, "the %s belongs to another user; %s", kind.name, kind.remedy)
	}
	return parts[1:], nil
}
