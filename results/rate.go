package results

import "fmt"

// Rate says how often a plan failed its check under schedules other than its own. Any edit of the code
// shifts the timing as another schedule does, so the rate tells how many passes it takes to show a fix.
type Rate struct {
	Failed    int `json:"failed"`
	Schedules int `json:"schedules"`
}

const (
	// acceptedMiss is the chance of passing with the defect still there, that Needed aims for.
	acceptedMiss = 0.001
	// fewestNeeded allows for a rate that an edit has lowered.
	fewestNeeded = 20
	// MostNeeded bounds the cost of a plan that hardly ever fails.
	MostNeeded = 2000
)

// Known reports whether the rate was measured.
func (r Rate) Known() bool { return r.Schedules > 0 }

// Share is the part of the schedules that failed.
func (r Rate) Share() float64 { return float64(r.Failed) / float64(max(r.Schedules, 1)) }

func (r Rate) String() string { return fmt.Sprintf("%d of %d other schedules", r.Failed, r.Schedules) }

// Miss is the chance that so many more schedules all pass, although the defect is still there.
// It allows for the error of the measured rate, and is 1 if no other schedule ever failed.
func (r Rate) Miss(schedules int) float64 {
	chance := 1.0
	for n := range schedules {
		chance *= r.passesNext(n)
	}
	return chance
}

// passesNext is the chance of one more pass after so many, for a true rate
// that follows the beta distribution with the parameters Failed and Schedules-Failed+1.
func (r Rate) passesNext(passes int) float64 {
	return 1 - float64(r.Failed)/float64(r.Schedules+1+passes)
}

// Needed is how many schedules make Miss at most one in a thousand, up to MostNeeded.
func (r Rate) Needed() int {
	n := 0
	for chance := 1.0; n < MostNeeded && (n < fewestNeeded || chance > acceptedMiss); n++ {
		chance *= r.passesNext(n)
	}
	return n
}

// Worth says in a sentence what it shows that so many other schedules passed.
func (r Rate) Worth(schedules int) string {
	switch {
	case !r.Known() && schedules < 6:
		return "The trace does not say how often its plan failed, and so few schedules show little."
	case !r.Known():
		return fmt.Sprintf("The trace does not say how often its plan failed. A defect that fails fewer than "+
			"1 schedule in %d could have passed too.", schedules/3)
	case r.Failed == 0:
		return fmt.Sprintf("That shows little: with the defect, too, the plan passed all of %d other schedules.", r.Schedules)
	}
	odds := fmt.Sprintf("in %.2g%% of such checks", 100*r.Miss(schedules))
	if r.Miss(schedules) <= acceptedMiss {
		odds = "in fewer than 1 of 1,000 such checks"
	}
	text := fmt.Sprintf("With the defect the plan failed %v, so it would pass %s.", r, odds)
	if schedules < r.Needed() {
		text += fmt.Sprintf(" It takes %d schedules to be sure.", r.Needed())
	}
	return text
}
