package causes

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// word is a path, a name, a number, or such parts joined by colons, as in a message's id.
	word = regexp.MustCompile(`[\w/%-]+(?:[.:]\d[\w/%-]*|\.[\w/%-]+)*`)
	// numbered is a small number with its name: "entry 3", "entry=3" or "Entry:3".
	numbered = regexp.MustCompile(`\b([a-z]{3,})[ =:](\d+)(?: |,|\}|\.?$)`)
	duration = regexp.MustCompile(`^[\d.]+m?s$`)
	variable = regexp.MustCompile(`"[^"]*"|\w*\d\w*`)
)

// A term has usualLength or more, which keeps out the numbers that any line may have
// by chance. One of leastLength will do for a witness that has no others.
const usualLength, leastLength = 3, 2

// termsOf lists the words of a text that may name a key, a value, an entry or a zxid.
func termsOf(text string, shortest int) (terms []string) {
	text = strings.ToLower(text)
	for _, term := range word.FindAllString(text, -1) {
		if len(term) >= shortest && strings.ContainsAny(term, "0123456789") && !duration.MatchString(term) {
			terms = append(terms, term)
		}
	}
	for _, match := range numbered.FindAllStringSubmatch(text, -1) {
		terms = append(terms, match[1]+" "+match[2])
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// mayHaveAny rules out most lines for a fraction of what termsOf costs.
func mayHaveAny(text string, terms []string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(terms, func(term string) bool {
		name, number, _ := strings.Cut(term, " ")
		return strings.Contains(text, name) && strings.Contains(text, number)
	})
}

// shapeOf is what a line has in common with the others of its kind.
func shapeOf(text string) string { return variable.ReplaceAllString(text, "#") }
