// Package model turns API objects into immutable, validated facts.
//
// An object is parsed once, when it is seen. Parsing never fails: what is wrong
// with an object travels with it as a [Fault], so that it can be reported and
// holds up only the jobs that depend on it.
package model
