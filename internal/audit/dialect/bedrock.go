package dialect

import (
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// bedrock is the instrumentations of the AWS SDKs and OpenLLMetry's for Bedrock. They copy Bedrock's
// own input count, which leaves the cache out.
var bedrock = sender{
	entries: []entry{
		{
			name: "Bedrock through OpenTelemetry's botocore instrumentation", ran: true,
			shows:  "Model calls, with the number of their retries.",
			tokens: "Input leaves the cache out. InvokeModel does not count it.",
		},
		{
			name: "Bedrock through OpenLLMetry", ran: true,
			shows:  "Model calls. The model's name lacks its region, which has its own price.",
			tokens: "Input leaves the cache out.",
		},
	},
	scopes: []string{"instrumentation.botocore", "instrumentation-aws-sdk", "opentelemetry.instrumentation.bedrock", "@traceloop/instrumentation-bedrock"},
	read: func(record *evidence.Record, facts *Facts) {
		if facts.Role != Model {
			return
		}
		facts.Target.Provider = "aws.bedrock"
		if !strings.HasPrefix(record.Origin.Scope, "@") {
			facts.Inside = Retrier{run.SDKLayer, run.Botocore}
		}
		if resends := record.Attrs.Get("retry_attempts"); resends != "" {
			facts.HTTP.Resends, facts.ShowsTries = plausible(number(resends)), true
		}
	},
	count: func(record *evidence.Record, _ *Facts, c *counts) {
		c.cacheApart, c.countsCache = true, !strings.HasPrefix(record.Attrs.Get("rpc.method"), "InvokeModel")
	},
}
