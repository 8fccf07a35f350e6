package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall/cmd/squall/servetest"
	"github.com/squall/squall/model/queues"
)

// post calls as the service billing, unless the pairs of header and value say otherwise.
func post(
	t testing.TB, server *servetest.Server, path, body string, headers ...string,
) (status int, response queues.Response) {
	request, err := http.NewRequest(http.MethodPost, "http://"+server.Queues+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set(serviceHeader, "billing")
	request.Header.Set("Authorization", "Bearer b")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	answer, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, json.NewDecoder(answer.Body).Decode(&response))
	require.NoError(t, answer.Body.Close())
	return answer.StatusCode, response
}

func TestAQueueKeepsWhatIsNotAcknowledgedAcrossKill9(t *testing.T) {
	t.Parallel()
	const jobs = "/v1/queues/billing/jobs/"
	dir := t.TempDir()
	server := servetest.Start(t, dir, "")
	must := func(op, body string) queues.Response {
		status, response := post(t, server, jobs+op, body)
		require.Equal(t, http.StatusOK, status, "%v", response.Error)
		return response
	}
	must("publish", "\uFEFF"+`{"messages": [{"body": "done"}, {"body": "later"}, {"body": "<é> left"}]}`+"\r\n")
	got := must("consume", `{"max": 10, "wait_ms": 20000}`).Messages
	require.Len(t, got, 3)
	assert.Empty(t, must("ack", fmt.Sprintf(`{"receipts": [%q]}`, got[0].Receipt)).Lost)
	assert.Empty(t, must("postpone", fmt.Sprintf(`{"receipts": [%q], "delay_ms": 3600000}`, got[1].Receipt)).Lost)

	server.Kill()
	server = servetest.Start(t, dir, "")
	assert.Len(t, must("ack", fmt.Sprintf(`{"receipts": [%q]}`, got[2].Receipt)).Lost, 1)
	got = must("consume", `{"max": 10, "wait_ms": 20000}`).Messages
	require.Len(t, got, 1)
	assert.Equal(t, "<é> left", got[0].Body)
	assert.Empty(t, must("consume", "").Messages)
}

func TestALongPollWhoseCallerHasGoneTakesNoMessage(t *testing.T) {
	t.Parallel()
	const jobs = "/v1/queues/billing/jobs/"
	server := servetest.Start(t, t.TempDir(), "")
	body := strings.NewReader(`{"wait_ms": 60000, "lease_ms": 3600000}`)
	poll, err := http.NewRequest(http.MethodPost, "http://"+server.Queues+jobs+"consume", body)
	require.NoError(t, err)
	poll.Header.Set(serviceHeader, "billing")
	_, err = (&http.Client{Timeout: 500 * time.Millisecond}).Do(poll)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	post(t, server, jobs+"publish", `{"messages": [{"body": "m"}]}`)
	_, response := post(t, server, jobs+"consume", `{"wait_ms": 20000}`)
	assert.Len(t, response.Messages, 1)
}

func TestTheQueueAPINamesWhatItRefuses(t *testing.T) {
	t.Parallel()
	const publish, good = "/v1/queues/billing/jobs/publish", `{"messages": [{"body": "x"}]}`
	server := servetest.Start(t, t.TempDir(), "topic:\ntokens: {billing: b, mail: m}")
	refuses := func(status int, cause, path, body string, headers ...string) {
		got, response := post(t, server, path, body, headers...)
		if assert.Equal(t, status, got, cause) {
			assert.Contains(t, response.Error.Text, cause)
		}
	}
	refuses(http.StatusForbidden, "web pages", publish, good, "Origin", "https://example.com")
	refuses(http.StatusForbidden, "web pages", publish, good, "Host", "example.com:6680")
	refuses(http.StatusForbidden, serviceHeader, publish, good, serviceHeader, "")
	refuses(http.StatusForbidden, "token", publish, good, "Authorization", "Bearer m")
	refuses(http.StatusForbidden, "token", "/v1/bus/news/publish", good, serviceHeader, "stranger", "Authorization",
		"Bearer ")
	refuses(http.StatusForbidden, "belongs to billing", publish, good, serviceHeader, "mail", "Authorization",
		"Bearer m")
	refuses(http.StatusBadRequest, "the API is", "/v1/queues//jobs/publish", good)
	refuses(http.StatusBadRequest, "not a name", "/v1/bus/a.b/publish", good)
	refuses(http.StatusBadRequest, "not publish", "/v1/bus/news/peek", good)
	for cause, body := range map[string]string{
		"unknown field": `{"mesages": []}`, "number of messages": `{}`, "goes on": good + good,
		"not UTF-8":      "{\"messages\": [{\"body\": \"\xe9\"}]}",
		"delay_ms is -1": `{"messages": [{"delay_ms": -1}]}`, "its own": `{"messages": [{}], "delay_ms": 5}`,
		"a body's size": fmt.Sprintf(`{"messages": [{"body": %q}]}`, strings.Repeat("x", queues.MaxBody+1)),
	} {
		refuses(http.StatusBadRequest, cause, publish, body)
	}
	status, _ := post(t, server, publish, good, "Host", "localhost")
	assert.Equal(t, http.StatusOK, status)
}

func TestTheQueueServiceWorksUnderTheLowestLimitOnAMessage(t *testing.T) {
	t.Parallel()
	server := servetest.Start(t, t.TempDir(), "broker.max-message: 1048576")
	// With the header of each, these are just too many for one batch.
	message := fmt.Sprintf(`{"body": %q}`, strings.Repeat("x", queues.MaxBody-7))
	body := `{"messages": [` + strings.Repeat(message+",", 3) + message + `]}`
	status, response := post(t, server, "/v1/queues/billing/jobs/publish", body)
	assert.Equal(t, http.StatusOK, status, "%v", response.Error)
}
