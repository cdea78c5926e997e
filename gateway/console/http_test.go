package console

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"flightgate/catalog"
	"flightgate/internal/app"
	"flightgate/internal/auth"
	"flightgate/internal/session"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestNothingButTheHealthCheckAnswersWithoutCredentials(t *testing.T) {
	hash := must(bcrypt.GenerateFromPassword([]byte("pat's"), bcrypt.MinCost))
	users := auth.NewAuthenticator(auth.Settings{Users: map[string]auth.User{"pat": {PasswordHash: string(hash)}, "tom": {Token: "tom's"}}})
	application := must(app.New(app.Options{Catalog: must(catalog.New()), Authenticator: users}))
	defer func() { must(0, application.Close()) }()
	password := "Basic " + base64.StdEncoding.EncodeToString([]byte("pat:pat's"))
	pat := must(application.Identify(t.Context(), app.Credentials{Authorization: []string{password}}))
	sessionID := application.Open(session.Client{Principal: pat.Principal}, nil).Token()
	login := "Bearer " + pat.Token(sessionID)

	s := NewServer(application, nil, nil)
	if len(s.httpRoutes()) < 3 {
		t.Fatalf("the walk found only %d routes", len(s.httpRoutes()))
	}
	for _, caller := range []struct {
		name, header, value string
		admitted            bool
	}{
		{"nothing", "x-nothing", "", false},
		{"an empty header", "authorization", "", false},
		{"an empty token", "authorization", "Bearer", false},
		{"a cookie", "cookie", "arrow_flight_session_id=" + sessionID, false},
		{"a session id", "authorization", "Bearer " + sessionID, false},
		{"a cut login token", "authorization", login[:len(login)-4], false},
		{"a login token", "authorization", login, true},
		{"a password", "authorization", password, true},
		{"an API token", "authorization", "Bearer tom's", true},
	} {
		for _, route := range s.httpRoutes() {
			verb, path, _ := strings.Cut(strings.ReplaceAll(route.pattern, "{$}", ""), " ")
			request := httptest.NewRequest(verb, "http://localhost"+regexp.MustCompile(`\{.*?\}`).ReplaceAllString(path, "x"), nil)
			request.Header.Set(caller.header, caller.value)
			response := httptest.NewRecorder()
			s.Handler().ServeHTTP(response, request)
			if answers := caller.admitted || path == "/healthz"; answers == (response.Code == http.StatusUnauthorized) {
				t.Errorf("%s with %s gives %d", route.pattern, caller.name, response.Code)
			}
		}
	}
}
