package channel

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/audit/dialect"
)

func outcomeOfAnswer(answer *http.Response) Outcome {
	status := answer.StatusCode
	outcome := Outcome{State: alert.Failed, Result: strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))}
	switch {
	case status/100 == 2:
		outcome.State = alert.Delivered
	case status/100 == 3:
		outcome.Result += ": redirects are not followed"
	case status == http.StatusRequestTimeout, status == http.StatusTooEarly, status == http.StatusTooManyRequests,
		status/100 == 5 && status != http.StatusNotImplemented:
		outcome.State, outcome.RetryAfter = alert.Pending, dialect.RetryAfter(answer.Header.Get("Retry-After"), time.Now())
	}
	return outcome
}

func outcomeOfError(err error) Outcome {
	// Its text would repeat the URL.
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return Outcome{State: alert.Pending, Result: "no answer in time"}
	case isPermanent(err):
		return Outcome{State: alert.Failed, Result: fmt.Sprintf("%.300s", err)}
	}
	return Outcome{State: alert.Pending, Result: fmt.Sprintf("%.300s", err)}
}

func isPermanent(err error) bool {
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		return reply.Code/100 == 5
	}
	if refusal, ok := errors.AsType[*mail.SendError](err); ok {
		return refusal.ErrorCode()/100 == 5
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	return badCertificate || errors.Is(err, errLinkLocal) || errors.Is(err, http.ErrSchemeMismatch) || errors.Is(err, smtp.ErrUnencrypted)
}
