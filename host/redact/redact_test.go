package redact

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const token = "tok_4f9-Secret&Key"

func TestStringMasksTheLongestSecretWhole(t *testing.T) {
	if got := New("abc", "", "abcdef").String("abcdef abc"); got != Mask+" "+Mask {
		t.Errorf("got %q", got)
	}
}

func TestANilSetHoldsNoSecret(t *testing.T) {
	var none *Set
	if got := none.String(token) + none.Markdown(token); got != token+token {
		t.Errorf("got %q", got)
	}
}

func TestMarkdownMasksWhatRenderingWouldReassemble(t *testing.T) {
	for source, want := range map[string]string{
		"a " + token + " b":                      "a [redacted] b",
		`tok\_4f9\-Secret\&Key`:                  "[redacted]",
		"&#116;ok_4f9-Secret&amp;Key":            "[redacted]",
		"tok_4f9-**Secret**&Key":                 "[redacted]",
		"`" + token + "`":                        "`[redacted]`",
		token + ": value":                        "[redacted]\u2060: value",
		"tok_[4f9](https://x.io/(a))-Secret&Key": "[redacted]",
		"tok_4f9-[Se][r]cret\u2060&Key":          "[redacted]",
		"[t](https://x.io) [to](" + token + ")":  "[t](https://x.io) [to]([redacted])",
		"cut short: tok_4f9-Sec":                 "cut short: [redacted]",
		"tok_4f9-Second, R&D, to":                "tok_4f9-Second, R&D, to",
	} {
		if got := New(token).Markdown(source); got != want {
			t.Errorf("%q gives %q, want %q", source, got, want)
		}
	}
}

func TestASecretThatGoesOnAfterAFlushLosesItsRest(t *testing.T) {
	f := New(token).Filter()
	got := f.Write("a tok") + f.Flush() + f.Write(token[3:]+" b t") + f.Flush() + f.Flush() + f.Write("oo") + f.Flush()
	if want := "a tok[redacted] b too"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFilterDoesNotDependOnHowTextIsDivided(t *testing.T) {
	set := New(token, "tok_4", "ab", "aab", "é&lt;")
	words := rapid.SampledFrom([]string{
		token, "tok_", "4", "a", "b", "&", "#97;", "amp;", "lt;", "é", "*", `\`, " ", ":", "[", "]", "(", ")", "\u2060",
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(words).Draw(t, "words"), "")
		f, got := set.Filter(), ""
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "size")
			got, rest = got+f.Write(rest[:n]), rest[n:]
		}
		got += f.Flush()
		if want := set.Markdown(text); got != want {
			t.Fatalf("in parts %q, whole %q", got, want)
		}
		if set.String(got) != got {
			t.Fatalf("%q holds a secret", got)
		}
	})
}

func TestARightGuessAtASecretsNextByteLooksLikeAWrongOne(t *testing.T) {
	const secret = "7000001:AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsaw"
	set := New(secret)
	tails := rapid.SampledFrom([]string{"#", " ", "********", "](a long target", ")", "&#35;", "&", strings.Repeat("#", 20)})
	rapid.Check(t, func(t *rapid.T) {
		known := rapid.IntRange(opening, len(secret)/2-2).Draw(t, "known")
		tail := strings.Join(rapid.SliceOf(tails).Draw(t, "tail"), "")
		shown := func(guess string) [2]int {
			f := set.Filter()
			return [2]int{len(f.Write(secret[:known] + guess + tail)), len(f.Flush())}
		}
		if right, wrong := shown(secret[known:known+1]), shown("%"); right != wrong {
			t.Fatalf("a right guess shows %v bytes, and a wrong one %v", right, wrong)
		}
	})
}
