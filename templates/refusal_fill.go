package templates

import (
	"bytes"
	"context"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"golang.org/x/net/html"
)

// around renders its children first, and has write put them out. With no refusal it only renders them.
func around(write func(ctx context.Context, w io.Writer, r *Refusal, children *bytes.Buffer) error) templ.Component {
	return templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
		children, r := templ.GetChildren(ctx), ViewOf(ctx).Refusal
		if ctx = templ.ClearChildren(ctx); r == nil {
			return children.Render(ctx, w)
		}
		var rendered bytes.Buffer
		if err := children.Render(ctx, &rendered); err != nil {
			return err
		}
		return write(ctx, w, r, &rendered)
	})
}

// belowRefusal puts the notice above a page. What it says depends on whether the page still has the form.
func belowRefusal() templ.Component {
	return around(func(ctx context.Context, w io.Writer, r *Refusal, page *bytes.Buffer) error {
		return templ.Join(refusalNotice(r), templ.Raw(page.String())).Render(ctx, w)
	})
}

// asTyped gives the controls of the refused form the values that were sent, so that no template has to.
func asTyped(c change) templ.Component {
	return around(func(ctx context.Context, w io.Writer, r *Refusal, controls *bytes.Buffer) error {
		path, _, _ := strings.Cut(c.Action, "?")
		refused := path == ViewOf(ctx).Base+r.Action
		for pair := range slices.Chunk(c.About, 2) {
			refused = refused && r.Fields.Get(pair[0]) == pair[1]
		}
		if refused {
			r.shown, controls = true, fill(controls, r.Fields)
		}
		_, err := controls.WriteTo(w)
		return err
	})
}

func fill(controls io.Reader, fields url.Values) *bytes.Buffer {
	var filled bytes.Buffer
	// unoffered holds the values of the open select that none of its options has had so far.
	var unoffered []string
	var selectName string
	for tokens := html.NewTokenizer(controls); tokens.Next() != html.ErrorToken; {
		raw := string(tokens.Raw())
		t := tag(tokens.Token())
		name, value, opens := t.get("name"), t.get("value"), t.Type == html.StartTagToken || t.Type == html.SelfClosingTagToken
		switch kind := t.get("type"); {
		case t.Type == html.EndTagToken && t.Data == "select":
			// Another value must not take the place of the chosen one unseen.
			for _, chosen := range unoffered {
				raw = tag{Data: "option"}.with("value", chosen).switched("selected", true).String() + html.EscapeString(chosen) + "</option>" + raw
			}
			selectName, unoffered = "", nil
		case !opens || kind == "hidden":
		case t.Data == "option" && fields.Has(selectName):
			raw = t.switched("selected", slices.Contains(fields[selectName], value)).String()
			unoffered = slices.DeleteFunc(unoffered, func(chosen string) bool { return chosen == value })
		case kind == "checkbox" || kind == "radio":
			raw = t.switched("checked", name != "" && fields.Has(name) && (value == "" || slices.Contains(fields[name], value))).String()
		case !fields.Has(name):
		case t.Data == "select":
			selectName, unoffered = name, slices.Clone(fields[name])
		case t.Data == "textarea":
			if raw += html.EscapeString(fields.Get(name)); tokens.Next() == html.EndTagToken {
				raw += "</textarea>"
			}
		case kind == "password":
			raw = t.with("placeholder", choose(fields.Get(name) != "", "type it again", "")).String()
		case t.Data == "input":
			raw = t.with("value", fields.Get(name)).String()
		}
		filled.WriteString(raw)
	}
	return &filled
}

// tag is a start tag.
type tag html.Token

func (t tag) get(key string) string {
	if at := slices.IndexFunc(t.Attr, func(a html.Attribute) bool { return a.Key == key }); at >= 0 {
		return t.Attr[at].Val
	}
	return ""
}

func (t tag) with(key, value string) tag {
	t = t.switched(key, false)
	t.Attr = append(t.Attr, html.Attribute{Key: key, Val: value})
	return t
}

// switched sets or removes an attribute that has no value.
func (t tag) switched(key string, on bool) tag {
	t.Attr = slices.DeleteFunc(slices.Clone(t.Attr), func(a html.Attribute) bool { return a.Key == key })
	if on {
		t.Attr = slices.Insert(t.Attr, 1+slices.IndexFunc(t.Attr, func(a html.Attribute) bool { return a.Key == "value" }), html.Attribute{Key: key})
	}
	return t
}

func (t tag) String() string {
	parts := []string{t.Data}
	for _, a := range t.Attr {
		parts = append(parts, a.Key+choose(a.Val == "", "", `="`+html.EscapeString(a.Val)+`"`))
	}
	return "<" + strings.Join(parts, " ") + ">"
}
