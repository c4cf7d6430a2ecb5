package clip

import "testing"

func TestOnlyLongTextIsCutAndNeverInsideACharacter(t *testing.T) {
	for text, want := range map[string]string{"": "", "abcd": "abcd", "abcde": "abcd…", "abcé": "abc…"} {
		if got := Bytes(text, 4); got != want {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	}
}
