// Package encode turns Arrow columns into the values of PostgreSQL's binary COPY.
package encode
