package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall/model/broker/client"
	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/sim/env"
)

func TestADeadBrokerIsNotTriedAgainWhileAnotherAnswers(t *testing.T) {
	play(t, func(s *script) {
		const deadAddr = "host:3"
		dials := 0
		require.NoError(t, s.env.Listen(deadAddr, func(env.Conn) env.Receiver {
			dials++
			return nil
		}))
		c := client.New(s.env, client.Config{Brokers: []string{firstAddr, deadAddr}, Timeout: timeout})
		for range 4 {
			s.env.Go(func(task env.Task) {
				_, err := c.Partitions(task, "topic")
				assert.NoError(t, err)
			})
			query := s.expect(protocol.Command_PARTITIONS).Partitions
			response := &protocol.PartitionsResponse{Request: query.Request}
			s.reply(protocol.Command_PARTITIONS_RESPONSE, &protocol.Command{PartitionsResponse: response}, nil)
			s.sleep(time.Minute)
		}
		assert.Equal(t, 1, dials)
	})
}

func TestARequestWaitsWhileTheBrokerAnswersOthersButNotForEver(t *testing.T) {
	play(t, func(s *script) {
		var outcomes []error
		ask := func() *protocol.PartitionsResponse {
			s.env.Go(func(task env.Task) {
				_, err := s.client.Partitions(task, "topic")
				outcomes = append(outcomes, err)
			})
			return &protocol.PartitionsResponse{Request: s.expect(protocol.Command_PARTITIONS).Partitions.Request}
		}
		ask()
		first, began := s.last.conn, s.task.Now()
		for !first.closed {
			s.reply(protocol.Command_PARTITIONS_RESPONSE, &protocol.Command{PartitionsResponse: ask()}, nil)
			require.NoError(t, outcomes[len(outcomes)-1])
			s.sleep(timeout / 2)
		}
		assert.InDelta(t, 8.5, float64(s.task.Now()-began)/float64(timeout), 0.5)
	})
}
