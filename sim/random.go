package sim

import (
	"hash/crc32"
	"math/rand/v2"
)

// Stream starts the random stream that a seed and a name determine. Streams are
// independent, so that drawing more from one does not shift another.
func Stream(seed uint64, name string) *rand.Rand {
	return rand.New(rand.NewPCG(streamSeed(seed, name)))
}

func streamSeed(seed uint64, name string) (high, low uint64) {
	var d digest
	d.add(seed)
	for i := range len(name) {
		d.add(uint64(name[i]))
	}
	high = uint64(d)
	d.add(seed)
	return high, uint64(d)
}

type namedStream struct {
	name   string
	source *rand.PCG
}

// Rand starts the random stream of the given name.
func (w *World) Rand(name string) *rand.Rand {
	source := rand.NewPCG(streamSeed(w.config.Seed, name))
	if w.config.BeforeEvent != nil {
		w.streams = append(w.streams, namedStream{name, source})
	}
	return rand.New(source)
}

// Reseed gives the world another future: every stream starts again from the seed. Call it from BeforeEvent.
func (w *World) Reseed(seed uint64) {
	w.config.Seed = seed
	for _, s := range w.streams {
		s.source.Seed(streamSeed(seed, s.name))
	}
}

// digest is a running hash in which order matters.
type digest uint64

// add mixes with the SplitMix64 finaliser.
func (d *digest) add(v uint64) {
	x := uint64(*d) + 0x9e3779b97f4a7c15 ^ v
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	*d = digest(x ^ x>>31)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (d *digest) addBytes(b []byte) {
	d.add(uint64(len(b))<<32 | uint64(crc32.Checksum(b, castagnoli)))
}

// chance is true in perMille of a thousand calls.
func chance(r *rand.Rand, perMille int) bool { return r.IntN(1000) < perMille }
