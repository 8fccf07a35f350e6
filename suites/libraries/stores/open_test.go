package stores

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"
	"github.com/dgraph-io/badger/v4"
	"go.etcd.io/bbolt"
	_ "modernc.org/sqlite"
)

// createBolt makes a database appear whole or not at all. As bbolt's README warns, a power loss
// while it initializes a file can corrupt that for good.
func createBolt(path string) error {
	dir, draft := filepath.Dir(path), path+".new"
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.RemoveAll(draft)); err != nil {
		return err
	}
	db, err := bbolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	if err := db.Close(); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func syncDir(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func openBolt(dir string, sync bool) (store, error) {
	path := filepath.Join(dir, "bolt.db")
	_, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		err = createBolt(path)
	}
	if err == nil {
		err = syncDir(dir) // an earlier process may have died just after the rename
	}
	if err != nil {
		return store{}, err
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: !sync})
	name := []byte("bucket")
	return store{
		put: func(key, value string) error {
			return db.Update(func(tx *bbolt.Tx) error {
				bucket, err := tx.CreateBucketIfNotExists(name)
				if err != nil {
					return err
				}
				return bucket.Put([]byte(key), []byte(value))
			})
		},
		get: func(key string) (value string, err error) {
			err = db.View(func(tx *bbolt.Tx) error {
				if bucket := tx.Bucket(name); bucket != nil {
					value = string(bucket.Get([]byte(key)))
				}
				return nil
			})
			return value, err
		},
	}, err
}

func openPebble(dir string, sync bool) (store, error) {
	db, err := pebble.Open(dir, &pebble.Options{})
	return store{
		put: func(key, value string) error {
			return db.Set([]byte(key), []byte(value), &pebble.WriteOptions{Sync: sync})
		},
		get: func(key string) (string, error) {
			value, closer, err := db.Get([]byte(key))
			if errors.Is(err, pebble.ErrNotFound) {
				return "", nil
			} else if err != nil {
				return "", err
			}
			text := string(value)
			return text, closer.Close()
		},
	}, err
}

func openBadger(dir string, sync bool) (store, error) {
	// The default sizes work too, and spend most of a run on clearing memory.
	options := badger.DefaultOptions(dir).WithSyncWrites(sync)
	db, err := badger.Open(options.WithMemTableSize(1 << 20).WithValueThreshold(1 << 10).WithBlockCacheSize(1 << 20))
	return store{
		put: func(key, value string) error {
			return db.Update(func(tx *badger.Txn) error { return tx.Set([]byte(key), []byte(value)) })
		},
		get: func(key string) (value string, err error) {
			err = db.View(func(tx *badger.Txn) error {
				item, err := tx.Get([]byte(key))
				if errors.Is(err, badger.ErrKeyNotFound) {
					return nil
				} else if err != nil {
					return err
				}
				data, err := item.ValueCopy(nil)
				value = string(data)
				return err
			})
			return value, err
		},
	}, err
}

func openSQLite(journal string) opener {
	return func(dir string, sync bool) (store, error) {
		// With FULL, a commit that deletes its journal does not sync the directory, and so may be rolled back.
		level := map[bool]string{true: "EXTRA", false: "OFF"}[sync]
		db, err := sql.Open("sqlite", dir+".db?_pragma=journal_mode("+journal+")&_pragma=synchronous("+level+")")
		if err != nil {
			return store{}, err
		}
		_, err = db.Exec("CREATE TABLE IF NOT EXISTS kv (key TEXT PRIMARY KEY, value TEXT)")
		return store{
			put: func(key, value string) error {
				_, err := db.Exec("INSERT OR REPLACE INTO kv VALUES (?, ?)", key, value)
				return err
			},
			get: func(key string) (value string, err error) {
				err = db.QueryRow("SELECT value FROM kv WHERE key = ?", key).Scan(&value)
				if errors.Is(err, sql.ErrNoRows) {
					return "", nil
				}
				return value, err
			},
		}, err
	}
}
