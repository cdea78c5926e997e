// Package console holds the web console's page, and turns results into what it shows.
// The page is plain HTML, CSS and ES modules, served as they are written.
package console
