// Idmint hands out unique IDs and coupon codes to any Redis client.
package main

import (
	"os"

	"idmint/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
