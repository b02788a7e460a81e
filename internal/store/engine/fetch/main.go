// Fetch puts the engine library in the user's cache and prints its path.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/retrylens/retrylens/internal/store/engine"
)

func main() {
	path, err := engine.FindLibrary(context.Background(), os.Getenv("RETRYLENS_ENGINE_LIBRARY"), os.Stderr)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(path)
}
