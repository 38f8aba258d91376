// Package bruteforce compares the engine's plans with a full search, on seeded
// random clusters that are small enough for one. The search shares no code with
// the scheduler.
package bruteforce
