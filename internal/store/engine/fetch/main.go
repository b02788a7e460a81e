// Fetch puts the engine library in the user's cache and prints its path.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/retrylens/retrylens/internal/store/engine"
)

func main() {
	platform := flag.String("platform", "", "fetch the pinned library of this OS/ARCH, whatever the environment names")
	onlyName := flag.Bool("package", false, "print the platform's npm package as NAME@VERSION, and fetch nothing")
	flag.Parse()

	var answer string
	var err error
	switch {
	case *onlyName:
		answer = engine.Package(*platform)
	case *platform != "":
		answer, err = engine.CachedLibrary(context.Background(), *platform, os.Stderr)
	default:
		answer, err = engine.FindLibrary(context.Background(), os.Getenv("RETRYLENS_ENGINE_LIBRARY"), os.Stderr)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(answer)
}
