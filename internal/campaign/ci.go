package campaign

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/results"
)

func details(f results.Failure) string {
	lines := slices.Concat([]string{f.Message}, f.Witness, []string{"", "build " + f.Build, Command(f, "squall")})
	return strings.Join(lines, "\n")
}

type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
	Output   string      `xml:"system-out"`
}

// junit has a case for each kept failure and each problem, and one for each scenario without failures.
func junit(s *results.Summary) []byte {
	suite := junitSuite{Name: "squall", Output: s.Headline() + ", build " + s.Build}
	passed := map[string]bool{}
	for _, part := range s.Parts {
		for _, scenario := range part.Scenarios {
			passed[scenario] = true
		}
	}
	for _, f := range s.Failures {
		delete(passed, f.Scenario)
		c := junitCase{Class: f.Scenario, Name: fmt.Sprint("seed ", f.Seed)}
		problem := &junitProblem{f.Check, f.Message, details(f)}
		if f.Verdict == checker.Invalid {
			c.Failure = problem
			suite.Failures++
		} else {
			c.Error = problem
			suite.Errors++
		}
		suite.Cases = append(suite.Cases, c)
	}
	for _, text := range s.Problems {
		problem := &junitProblem{"campaign", text, text}
		suite.Cases = append(suite.Cases, junitCase{Class: "campaign", Name: text, Error: problem})
		suite.Errors++
	}
	for _, scenario := range slices.Sorted(maps.Keys(passed)) {
		suite.Cases = append(suite.Cases, junitCase{Class: scenario, Name: "every seed that ran"})
	}
	suite.Tests = len(suite.Cases)
	content, _ := xml.MarshalIndent(struct { // strings and numbers always encode
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", " ")
	return slices.Concat([]byte(xml.Header), content, []byte("\n"))
}

// markdown is a job summary. It is all blocks of HTML, inside which Markdown means nothing.
func markdown(s *results.Summary) []byte {
	var page bytes.Buffer
	block := func(tag, text string) {
		if tag != "pre" { // only this one goes on past a blank line
			text = strings.Join(strings.Fields(text), " ")
		}
		fmt.Fprintf(&page, "<%s>%s</%[1]s>\n\n", tag, html.EscapeString(text))
	}
	block("h2", s.Headline())
	block("p", fmt.Sprintf("Build %s, digest %v, %d operations.", s.Build, s.Digest, s.Ops.Total()))
	for _, problem := range s.Problems {
		block("p", "Not a pass: "+problem+".")
	}
	for _, kind := range s.Kinds {
		block("h3", fmt.Sprintf("%s: %s in %d of the runs of %s", kind.Verdict, kind.Check, kind.Runs, kind.Scenario))
		if failures := s.Of(kind); len(failures) > 0 {
			block("pre", details(failures[0]))
		}
	}
	return page.Bytes()
}
