// Package host runs tenants, their accounts and their turns, by joining the packages below it.
//
// A [Host] has tenants, a [Tenant] has accounts, and an account has a conversation for each chat or
// thread in use. A conversation is a queue of runs, which are open turns. The first has a driver.
//
// # From a message to its reply
//
//   - link.go: an account's plugin and channel, which deliver events; webhooks.go routes calls to them
//   - receive.go: judges and stores each event, with commands.go, control.go and pairing.go for
//     those that are not questions
//   - admit.go: opens a run (run.go), which waits in its conversation (conversation.go)
//   - ask.go: asks the agent, with the history (memory.go) and the message's files (download.go)
//   - drive.go: makes the calls that package delivery names, with the reply's files (attachment.go)
//   - approval.go, expiry.go: waiting for a person, and giving up
//   - finish.go: stores the history and the receipt (receipt.go)
//
// # A program in place of an agent
//
//   - push.go: its turns
//   - inbox.go, inbox_id.go: the messages and answers that it reads
//
// # Starting, changing and stopping
//
//   - host.go, tenant.go, account.go: the three owners; phases.go stops them in order
//   - reload.go: applies a config; in_use.go keeps what it replaces until that is idle
//   - recover.go: resumes and retries stored turns; transcript.go joins a repeated answer to the first
//   - undelivered.go: failures that a platform reports later
//   - errors.go, metrics.go: what callers and operators are told
//
// # Many tenants and many nodes
//
//   - hosted.go, quota.go, usage.go, ration.go: tenants that are made at run time, and what each may use
//   - placement.go, locate.go, guard.go: which node runs an account, and keeping the others from it
package host
