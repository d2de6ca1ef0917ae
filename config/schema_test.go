package config_test

import (
	"encoding/json"
	"maps"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/pinchgate/pinchgate/config"
	"github.com/pinchgate/pinchgate/policy"
)

type schemaNode struct {
	Ref         string `json:"$ref"`
	Description string
	Default     json.RawMessage
	Enum        []any
	Items       *schemaNode
	Properties  map[string]*schemaNode
	Additional  json.RawMessage        `json:"additionalProperties"`
	Defs        map[string]*schemaNode `json:"$defs"`
}

func parseSchema(t *testing.T, text string) *schemaNode {
	t.Helper()
	var node schemaNode
	if err := json.Unmarshal([]byte(text), &node); err != nil {
		t.Fatalf("%v in %.80s", err, text)
	}
	return &node
}

// walkSchema visits each key of Config with its part of the schema, and fails where their keys differ.
func walkSchema(t *testing.T, visit func(key string, typ reflect.Type, node *schemaNode)) {
	t.Helper()
	root := parseSchema(t, config.JSONSchema())
	var walk func(key string, typ reflect.Type, node *schemaNode)
	walk = func(key string, typ reflect.Type, node *schemaNode) {
		if node.Ref != "" {
			node = root.Defs[strings.TrimPrefix(node.Ref, "#/$defs/")]
		}
		switch typ {
		case reflect.TypeFor[time.Time](), reflect.TypeFor[netip.Prefix](), reflect.TypeFor[config.PortRange]():
			return
		}
		switch typ.Kind() {
		case reflect.Slice:
			if node.Items == nil {
				t.Fatalf("%s is a list, but not in the schema", key)
			}
			walk(key, typ.Elem(), node.Items)
		case reflect.Map:
			walk(key+".*", typ.Elem(), parseSchema(t, string(node.Additional)))
		case reflect.Struct:
			if string(node.Additional) != "false" {
				t.Errorf("the schema lets %s have unknown keys", key)
			}
			left := maps.Clone(node.Properties)
			for field := range typ.Fields() {
				name := field.Tag.Get("koanf")
				child, path := left[name], strings.TrimPrefix(key+"."+name, ".")
				if delete(left, name); child != nil {
					visit(path, field.Type, child)
					walk(path, field.Type, child)
				} else if name != "" {
					t.Errorf("schema.json lacks %s", path)
				}
			}
			for name := range left {
				t.Errorf("schema.json has %s.%s, which is no setting", key, name)
			}
		}
	}
	walk("", reflect.TypeFor[config.Config](), root)
}

func TestSchema_DescribesEveryKeyWithItsType(t *testing.T) {
	defs := map[reflect.Type]string{
		reflect.TypeFor[bool](): "switch", reflect.TypeFor[*bool](): "switch",
		reflect.TypeFor[int](): "count", reflect.TypeFor[time.Duration](): "duration",
	}
	walkSchema(t, func(key string, typ reflect.Type, node *schemaNode) {
		if node.Description == "" {
			t.Errorf("%s has no description", key)
		}
		if got, want := strings.TrimPrefix(node.Ref, "#/$defs/"), defs[typ]; want != "" && got != want && key != "version" {
			t.Errorf("%s is a %s, but the schema says %q", key, want, got)
		}
		if strings.HasSuffix(key, "rules.actions") {
			var words []string
			for _, word := range node.Items.Enum {
				words = append(words, word.(string))
			}
			if diff := cmp.Diff(policy.ActionWords(), slices.Sorted(slices.Values(words))); diff != "" {
				t.Errorf("%s (-policy +schema):\n%s", key, diff)
			}
		}
	})
}

func TestSchema_DefaultsAreTheGates(t *testing.T) {
	settings := func(key, value string) string {
		flags := map[string]string{"stateDir": "state"}
		if key != "" {
			flags[key] = value
		}
		cfg, err := config.Load(config.Source{File: os.DevNull, Flags: flags})
		if err != nil {
			t.Fatal(err)
		}
		text, _ := json.Marshal(cfg)
		return string(text)
	}
	plain := settings("", "")
	walkSchema(t, func(key string, _ reflect.Type, node *schemaNode) {
		if node.Default != nil && settings(key, strings.Trim(string(node.Default), `"`)) != plain {
			t.Errorf("the default of %s is not %s", key, node.Default)
		}
	})
}

func TestSchema_FlagsMistakesAndNothingElse(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(config.JSONSchema()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", document); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("schema.json")
	for text, valid := range map[string]bool{
		`policy: {allowedDomains: ["*.a.example"], rules: [{actions: [click], effect: ask}]}`: true,
		`policy: {allowedDomains: "${SITES}", allowEvaluate: "${EVAL}", mode: "${MODE}"}`:     true,
		`upstream: {bootWait: 1m30s, reservedPorts: [9222, 9868-9968]}`:                       true,
		`agents: {qa: {token: t, policy: {allowUploads: true}}}`:                              true,
		`policy: {allowDomains: [a.example]}`:                                                 false,
		`policy: {rules: [{actions: [clik], effect: ask}]}`:                                   false,
		`policy: {rules: [{name: no-effect}]}`:                                                false,
		`upstream: {bootWait: 25}`:                                                            false,
		`agents: {qa: {policy: {mode: audit}}}`:                                               false,
	} {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(value); (err == nil) != valid {
			t.Errorf("%s: valid = %t, got %v", text, valid, err)
		}
	}
}
