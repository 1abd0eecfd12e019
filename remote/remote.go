// Package remote reads what a running server answers to a go-redis client.
package remote

import (
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// Refused reports whether err is a server's final answer to one command:
// not TRYAGAIN, and not a failure to get an answer.
func Refused(err error) bool {
	_, answered := errors.AsType[redis.Error](err)
	return answered && !redis.HasErrorPrefix(err, "TRYAGAIN")
}

// Scan fills a struct with redis tags from a map. Unlike go-redis's own, it passes over nil values.
func Scan[T any](reply *redis.MapStringInterfaceCmd) (fields T, err error) {
	texts := map[string]string{}
	for name, value := range reply.Val() {
		if value != nil {
			texts[name] = fmt.Sprint(value)
		}
	}
	err = redis.NewMapStringStringResult(texts, reply.Err()).Scan(&fields)
	return fields, err
}
