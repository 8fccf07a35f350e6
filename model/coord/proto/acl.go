package proto

import (
	"bytes"
	"crypto/sha1"
	"encoding/base64"
	"strings"

	"github.com/squall/squall/model/wire"
)

// Perms is a set of permissions.
type Perms int32

// The permissions. Create and Delete apply to a node's children.
const (
	PermRead Perms = 1 << iota
	PermWrite
	PermCreate
	PermDelete
	PermAdmin
	PermAll Perms = 1<<iota - 1
)

// The schemes of an Identity.
const (
	SchemeWorld  = "world"
	SchemeAuth   = "auth"
	SchemeDigest = "digest"
	SchemeIP     = "ip"
)

// Identity is someone that a connection has proved to be, or that an ACL names.
type Identity struct {
	Scheme, ID string
}

// Anyone is the identity that every connection has.
func Anyone() Identity { return Identity{SchemeWorld, "anyone"} }

// DigestIdentity is the identity that the credentials "user:password" prove.
func DigestIdentity(credentials string) Identity {
	user, _, _ := strings.Cut(credentials, ":")
	sum := sha1.Sum([]byte(credentials))
	return Identity{SchemeDigest, user + ":" + base64.StdEncoding.EncodeToString(sum[:])}
}

// User is the identity without a digest's hash.
func (id Identity) User() Identity {
	if id.Scheme == SchemeDigest {
		id.ID, _, _ = strings.Cut(id.ID, ":")
	}
	return id
}

// Encode appends the identity.
func (id Identity) Encode(e *wire.Encoder) {
	e.Text(id.Scheme)
	e.Text(id.ID)
}

// DecodeIdentity reads an Identity.
func DecodeIdentity(d *wire.Decoder) Identity { return Identity{d.Text(), d.Text()} }

// ACL grants permissions to an identity.
type ACL struct {
	Perms Perms
	Identity
}

// OpenACL lets anyone do anything.
func OpenACL() []ACL { return []ACL{{PermAll, Anyone()}} }

// encodedOpenACL is how nearly every list reads, so it is spared the field-by-field codec.
const encodedOpenACL = "\x00\x00\x00\x01\x00\x00\x00\x1f\x00\x00\x00\x05world\x00\x00\x00\x06anyone"

// IsOpen reports whether a list is OpenACL.
func IsOpen(list []ACL) bool {
	return len(list) == 1 && list[0].Perms == PermAll && list[0].Scheme == SchemeWorld && list[0].ID == "anyone"
}

// EncodeACLs appends a list.
func EncodeACLs(e *wire.Encoder, list []ACL) {
	if IsOpen(list) {
		e.Buf = append(e.Buf, encodedOpenACL...)
		return
	}
	e.Count(len(list))
	for _, acl := range list {
		e.Int32(int32(acl.Perms))
		acl.Encode(e)
	}
}

var sharedOpenACL = OpenACL()

// DecodeACLs reads a list, which may not be changed.
func DecodeACLs(d *wire.Decoder) []ACL {
	if bytes.HasPrefix(d.Rest(), []byte(encodedOpenACL)) {
		d.Take(len(encodedOpenACL))
		return sharedOpenACL
	}
	return wire.List(d, 12, func(d *wire.Decoder) ACL { return ACL{Perms(d.Int32()), DecodeIdentity(d)} })
}
