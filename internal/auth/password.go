package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"time"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/singleflight"

	"flightgate/internal/parallel"
	"flightgate/pushdown"
)

const (
	hashCost    = 12
	maxHashCost = 15
	// maxPasswordBytes is all that bcrypt reads.
	maxPasswordBytes = 72
	rememberPassword = 5 * time.Minute
	// freeFailuresPerAddress allows for the slips of many users behind one proxy.
	freeFailuresPerAddress = 20
)

// HashPassword returns a salted bcrypt hash, for a user's password_hash.
func HashPassword(password string) (string, error) {
	if password == "" || len(password) > maxPasswordBytes {
		return "", fmt.Errorf("a password must have from 1 to %d bytes", maxPasswordBytes)
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), hashCost)
	return string(hash), err
}

var hashForm = regexp.MustCompile(`^\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}$`)

// CheckHash says why text cannot serve as a password's hash, without repeating it.
func CheckHash(text string) error {
	cost, err := bcrypt.Cost([]byte(text))
	if err != nil || !hashForm.MatchString(text) {
		return errors.New(`is not a bcrypt hash; make one with "flightgate hash-password", and never write the password itself`)
	}
	if cost > maxHashCost {
		return fmt.Errorf("has a cost above %d, which would take seconds to check", maxHashCost)
	}
	return nil
}

var (
	errWrongPassword = refused("the user name or password is wrong")
	errTooManyLogins = pushdown.Errorf(pushdown.ResourceExhausted, "too many logins are waiting to be checked; try again in a minute")
)

type passwordChecker struct {
	key               []byte
	byUser, byAddress *throttle
	recent            expiring[[sha256.Size]byte, struct{}]
	// identical joins the calls that a client makes at once with one password.
	identical singleflight.Group
	// slots leave half of the processors to queries.
	slots chan struct{}
}

func newPasswordChecker() *passwordChecker {
	return &passwordChecker{
		key: []byte(rand.Text()), byUser: newThrottle(0), byAddress: newThrottle(freeFailuresPerAddress),
		slots: make(chan struct{}, max(1, parallel.Cores/2)),
	}
}

func (p *passwordChecker) digest(parts ...string) [sha256.Size]byte {
	mac := hmac.New(sha256.New, p.key)
	for _, part := range parts {
		mac.Write(append(binary.AppendUvarint(nil, uint64(len(part))), part...))
	}
	return [sha256.Size]byte(mac.Sum(nil))
}

// CheckPassword accepts a user's password from a client at address.
func (a *Authenticator) CheckPassword(ctx context.Context, address, name, password string) (Login, error) {
	d, p := a.current.Load(), a.passwords
	attempt := passwordAttempt{
		user: clientAt(address, name), address: clientAt(address, ""), password: password, hash: d.users[name].PasswordHash,
	}
	attempt.digest = p.digest(attempt.address.network, name, password, attempt.hash)
	if attempt.hash == "" && len(d.hashes) > 0 {
		// Another user's hash takes as long as this one's would.
		pick := p.digest(name)
		attempt.hash, attempt.decoy = d.hashes[binary.BigEndian.Uint64(pick[:])%uint64(len(d.hashes))], true
	}
	// The check goes on if the client hangs up, so that leaving saves a guesser nothing.
	outcome := p.identical.DoChan(string(attempt.digest[:]), func() (any, error) { return a.judge(attempt) })
	select {
	case <-ctx.Done():
		return Login{}, ctx.Err()
	case result := <-outcome:
		if result.Err != nil {
			a.sleep(ctx, result.Val.(time.Duration))
			return Login{}, result.Err
		}
		return d.loginOf(name, a.now()), nil
	}
}

type passwordAttempt struct {
	user, address  client
	password, hash string
	decoy          bool
	digest         [sha256.Size]byte
}

// judge returns, with a refusal, how long to hold it back.
func (a *Authenticator) judge(attempt passwordAttempt) (time.Duration, error) {
	p := a.passwords
	// Even a remembered password waits its turn, or guesses could be tried against the memory at full speed.
	if !a.awaitTurn(p.byUser, attempt.user) {
		return 0, errTooManyLogins
	}
	if _, ok := p.recent.get(attempt.digest, a.now()); ok {
		p.byUser.forgive(attempt.user)
		return 0, nil
	}
	// It counts as failed until it succeeds, which slows the guesses sent alongside it.
	delay := p.byUser.fail(attempt.user, a.now())
	if !a.awaitTurn(p.byAddress, attempt.address) {
		return 0, errTooManyLogins
	}
	select {
	case p.slots <- struct{}{}:
	case <-time.After(maxWait):
		return 0, errTooManyLogins
	}
	err := bcrypt.CompareHashAndPassword([]byte(attempt.hash), []byte(attempt.password))
	<-p.slots
	if err != nil || attempt.decoy || len(attempt.password) > maxPasswordBytes {
		return max(delay, p.byAddress.fail(attempt.address, a.now())), errWrongPassword
	}
	p.byUser.forgive(attempt.user)
	p.recent.put(attempt.digest, struct{}{}, a.now().Add(rememberPassword))
	return 0, nil
}

func (a *Authenticator) awaitTurn(t *throttle, who client) bool {
	wait, ok := t.reserve(who, a.now())
	a.sleep(context.Background(), wait)
	return ok
}
