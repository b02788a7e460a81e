package keeper_test

import (
	"fmt"
	"sync"
	"testing"
	"time"
)

// BenchmarkOvershoot has clients loop in one run or window under a limit of $1, at three cents and a second
// a request, until each is refused. It reports the most that was spent.
func BenchmarkOvershoot(b *testing.B) {
	for _, test := range []struct{ clients, replicas int }{{1, 1}, {50, 1}, {2, 2}, {50, 2}} {
		for _, per := range []string{"run", "1h"} {
			b.Run(fmt.Sprintf("%d-clients/%d-replicas/per-%s", test.clients, test.replicas, per), func(b *testing.B) {
				p := &provider{latency: time.Second}
				servers := []rig{start(b, p)}
				if test.replicas > 1 {
					servers = append(servers, servers[0].replica())
				}
				var most int64
				for run := 1; b.Loop(); run++ {
					service := fmt.Sprint("s", run)
					for _, r := range servers {
						// Each replica learns at once of a budget that it saves itself, and with it of the others.
						r.api(201, "POST", "budgets", `{"name":"Cap","service":"`+service+`","metric":"cost","limit":1,"per":"`+per+`","action":"block"}`)
					}
					var loops sync.WaitGroup
					before := p.served.Load()
					for i := range test.clients {
						loops.Go(func() { servers[i%len(servers)].loop(run, 100, of(service)...) })
					}
					loops.Wait()
					most = max(most, p.served.Load()-before)
				}
				b.ReportMetric(0.03*float64(most), "USD")
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}
