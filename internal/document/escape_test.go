package document

import "testing"

func TestEscapeLeavesNothingThatATerminalActsOn(t *testing.T) {
	const text = "é 'a'\x1b[2J\u202e\r\n"
	if got, want := Escape(text), `é 'a'\x1b[2J\u202e\r\n`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := Escape(text, '\n'), `é 'a'\x1b[2J\u202e\r`+"\n"; got != want {
		t.Errorf("keeping line ends, got %q, want %q", got, want)
	}
}
