package model

import "strings"

// AnnotationField is the [Fault.Field] of an annotation.
func AnnotationField(key string) string { return "metadata.annotations[" + key + "]" }

// LabelField is the [Fault.Field] of a label.
func LabelField(key string) string { return "metadata.labels[" + key + "]" }

// findWord finds value among words, whatever its case and the spaces round it.
func findWord[Value, Word ~string](value Value, words ...Word) (Word, bool) {
	for _, word := range words {
		if strings.EqualFold(strings.TrimSpace(string(value)), string(word)) {
			return word, true
		}
	}
	return "", false
}

// optionalWord is findWord, but a blank value is valid, and gives "".
func optionalWord[Word ~string](value Word, words ...Word) (Word, bool) {
	if strings.TrimSpace(string(value)) == "" {
		return "", true
	}
	return findWord(value, words...)
}
