// Package sim is a kit for simulating a chat platform on loopback, to test a channel plugin against.
//
// The kit keeps a [World] that is the same for every platform: chats, messages as a reader sees
// them, rate limits, faults and a log of calls. A simulator adds only its platform's wire protocol,
// by giving [New] a [Platform]. It should refuse whatever the platform's documentation forbids.
//
// # The control API
//
// Tests drive a simulator over HTTP, so one in another language need only serve these routes and,
// when run as a process, print its URL as its first line. Bodies are the JSON forms of the types
// named here, and [Client] makes the calls from Go.
//
//	GET  /_sim/profile    → Profile  the settings that reach this simulator, and what it can do
//	GET  /_sim/state      → State    everything that has happened
//	POST /_sim/options    Options    where webhooks go, and how fast rate limits refill
//	POST /_sim/open       Where → Place    makes a chat or thread in which nobody has written
//	POST /_sim/write      Post → Message   a user writes
//	POST /_sim/press      Press      a user presses a button
//	POST /_sim/stop       Stop       a user presses the stop button of a stream or draft
//	POST /_sim/redeliver             the platform delivers its last event again
//	POST /_sim/fault      Fault      something goes wrong, in the platform's own shape
//
// Success is status 200. A [Feature] that the platform lacks gets 501 and any other mistake 400,
// each with its reason as plain text. Webhooks are delivered to loopback addresses only.
package sim
