package main

import (
	"net"
	"testing"
)

func TestTheDemoStepsAsideForARunningServer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	taken := freeOrAnyPort(t.Context(), address)
	listener.Close()
	if free := freeOrAnyPort(t.Context(), address); taken != "127.0.0.1:0" || free != address {
		t.Errorf("%s becomes %s while it is taken, and %s once it is free", address, taken, free)
	}
}
