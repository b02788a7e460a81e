package store_test

import (
	"os"
	"testing"

	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }
