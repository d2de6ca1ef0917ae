package proxy

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pinchgate/pinchgate/internal/pinchtab"
	"github.com/pinchgate/pinchgate/internal/secrets"
	"github.com/pinchgate/pinchgate/internal/tabs"
	"github.com/pinchgate/pinchgate/policy"
)

const (
	maxSecretFields = 8
	// minWithheld is the length of a one-time code. Masking anything shorter would damage the answer.
	minWithheld = 6
)

// checkPlaceholders refuses a placeholder wherever it would not be filled in, or may not be.
func (x *exchange) checkPlaceholders(c *pinchtab.Call) error {
	if c.Route.Op != pinchtab.OpAction && c.Route.Op != pinchtab.OpDialog {
		return nil
	}
	for _, arg := range c.Args {
		if !secrets.Mentioned(arg.Text) {
			continue
		}
		if arg.Name != "text" || c.Kind() != "fill" && c.Kind() != "type" || c.Ref() == "" {
			return secrets.Deny("a secret goes only into the text of a fill or type, on a field named by its number in a snapshot")
		}
		if err := x.vault.Admit(x.agent.Name, arg.Text); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) checkSecretField(context.Context) error {
	text := s.call.Args.Text("text")
	if s.call.Route.Op != pinchtab.OpAction || !secrets.Mentioned(text) {
		return nil
	}
	if err := s.checkPlaceholders(s.given); err != nil {
		return err
	}
	s.line.Secrets = secrets.Names(text)
	page := policy.ParseLocation(s.location)
	switch {
	case !s.target.InTopFrame || policy.ParseLocation(s.target.URL) != page:
		return secrets.Deny("a secret goes only into a field of the page's top frame")
	case !s.target.TakesText:
		return secrets.Deny("a secret goes only into a text field")
	}
	return s.vault.Allows(text, secrets.Field{Page: page, Password: s.target.Password})
}

// withSecrets fills the placeholders in a copy that is only ever sent, and notes the field.
func (s *step) withSecrets() *pinchtab.Call {
	if s.line.Secrets == nil {
		return s.call
	}
	field := cmp.Or(s.target.Locator, s.target.Path, s.target.Selector)
	s.gate.tabs.Note(s.call.Tab, func(n *tabs.Notes) {
		if n.SecretPage != s.location {
			n.SecretFields, n.SecretPage = nil, s.location
		}
		if !slices.Contains(n.SecretFields, field) {
			n.SecretFields = append(slices.Clone(n.SecretFields[max(len(n.SecretFields)+1-maxSecretFields, 0):]), field)
		}
	})
	filled := s.call.Clone()
	filled.Set("text", s.vault.Fill(s.call.Args.Text("text"), time.Now()))
	return filled
}

// withholdSecretFields masks whatever such a field holds now. Masking the secret
// alone would not do: one keystroke makes it a text that no mask knows.
func (s *step) withholdSecretFields(ctx context.Context, answer *pinchtab.Answer) error {
	if !s.call.OnPage() || answer.Body == nil || s.call.Changes() && !s.call.Renumbers() || s.call.Route.Op == pinchtab.OpWait {
		return nil
	}
	notes := s.gate.tabs.Notes(s.call.Tab)
	if notes.SecretFields == nil {
		return nil
	}
	location, dialog, err := s.tab().Location(ctx)
	if err != nil || dialog {
		return err
	}
	if policy.ParseLocation(location) != policy.ParseLocation(notes.SecretPage) {
		s.gate.tabs.Note(s.call.Tab, func(n *tabs.Notes) { n.SecretFields = nil })
		return nil
	}
	var held []string
	for _, field := range notes.SecretFields {
		value, err := s.tab().Value(ctx, field)
		switch {
		case err != nil && !pinchtab.NoElement(err):
			return err
		case len(value) >= minWithheld:
			held = append(held, value)
		case value != "":
			return secrets.Deny("a field that was given a secret holds part of it, so the page cannot be read").
				WithHint("Fill that field again, empty it, or navigate.")
		}
	}
	answer.Body = secrets.NewMasker(held...).Body(answer.Body)
	return nil
}
