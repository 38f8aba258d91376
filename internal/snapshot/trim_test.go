package snapshot

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/kinds"
)

var update = flag.Bool("update", false, "Rewrite testdata/kept.txt.")

// A change to testdata/kept.txt is a change to what users give away with a snapshot.
func TestOnlyListedFieldsAreKept(t *testing.T) {
	var list strings.Builder
	for _, kind := range kinds.All() {
		whole, trimmed := kind.New(), kind.New()
		fill(reflect.ValueOf(whole))
		fill(reflect.ValueOf(trimmed))
		trim(trimmed)
		list.WriteString(kind.Kind + "\n" + describeKept(reflect.ValueOf(whole), reflect.ValueOf(trimmed), "  "))
	}
	const path = "testdata/kept.txt"
	if *update {
		if err := os.WriteFile(path, []byte(list.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), list.String()); diff != "" {
		t.Errorf("run with -update if scheduling reads exactly this (-listed +kept):\n%s", diff)
	}
}

// fill gives every field a value, and every list and map one item.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()), reflect.New(v.Type().Elem())
		fill(key)
		fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key.Elem(), value.Elem())
	case reflect.Struct:
		switch leaf := v.Addr().Interface().(type) {
		case *metav1.Time:
			*leaf = metav1.Unix(1, 0)
		case *resource.Quantity:
			*leaf = resource.MustParse("1")
		case *metav1.TypeMeta:
		default:
			for i := range v.NumField() {
				if v.Field(i).CanSet() {
					fill(v.Field(i))
				}
			}
		}
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int32, reflect.Int64:
		v.SetInt(1)
	}
}

// describeKept has one line for the fields that are kept whole, and goes into those that are kept in part.
func describeKept(whole, trimmed reflect.Value, indent string) string {
	switch whole.Kind() {
	case reflect.Pointer:
		return describeKept(whole.Elem(), trimmed.Elem(), indent)
	case reflect.Slice:
		return describeKept(whole.Index(0), trimmed.Index(0), indent)
	case reflect.Map:
		key := whole.MapKeys()[0]
		return describeKept(whole.MapIndex(key), trimmed.MapIndex(key), indent)
	}
	var names []string
	var parts string
	for i := range whole.NumField() {
		name, before, after := whole.Type().Field(i).Name, whole.Field(i), trimmed.Field(i)
		switch {
		case after.IsZero(), (after.Kind() == reflect.Map || after.Kind() == reflect.Slice) && after.Len() == 0:
		case reflect.DeepEqual(before.Interface(), after.Interface()):
			names = append(names, name)
		case name == "ObjectMeta" && len(indent) == 2 && whole.Type() != reflect.TypeFor[corev1.Pod]():
			// The rest is as for a pod.
			if after.FieldByName("Labels").Len() > 0 {
				names = append(names, "Labels")
			}
		default:
			parts += indent + name + ":\n" + describeKept(before, after, indent+"  ")
		}
	}
	if len(names) == 0 {
		return parts
	}
	return indent + strings.Join(names, " ") + "\n" + parts
}

func TestOnlyKeysThatAreReadAreKept(t *testing.T) {
	for _, kind := range kinds.All() {
		object := kind.New()
		object.SetAnnotations(map[string]string{
			keys.AnnotationGangName: "x", "berth.dev/not-invented-yet": "x",
			"kubernetes.io/change-cause": "x", corev1.LastAppliedConfigAnnotation: "x", "koordinator.sh/token": "x", "not-berth.dev/x": "x",
		})
		object.SetLabels(map[string]string{"berth.dev/not-invented-yet": "x"})
		object.SetFinalizers([]string{"x"})
		trim(object)
		if diff := cmp.Diff(map[string]string{keys.AnnotationGangName: "x", "berth.dev/not-invented-yet": "x"}, object.GetAnnotations()); diff != "" {
			t.Errorf("the annotations of a %s (-want +got):\n%s", kind.Kind, diff)
		}
		if object.GetLabels()["berth.dev/not-invented-yet"] == "" || len(object.GetFinalizers()) > 0 {
			t.Errorf("a %s has the labels %v and the finalizers %v", kind.Kind, object.GetLabels(), object.GetFinalizers())
		}
	}
}

// A key that is missing from readKeys would work in the scheduler, and vanish from the berth command.
func TestEveryKeyOfTheAPIIsKept(t *testing.T) {
	list, err := os.ReadFile("trim_metadata.go")
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob("../../api/keys/*.go")
	found := 0
	for _, path := range files {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, isValue := node.(*ast.ValueSpec)
			if !isValue || !strings.HasPrefix(spec.Names[0].Name, "Label") && !strings.HasPrefix(spec.Names[0].Name, "Annotation") {
				continue
			}
			found++
			if value, isLiteral := spec.Values[0].(*ast.BasicLit); isLiteral && strings.HasPrefix(value.Value, `"`+keys.OwnPrefix) {
				if !slices.Contains(append(keys.OwnLabels(), keys.OwnAnnotations()...), strings.Trim(value.Value, `"`)) {
					t.Errorf("keys.%s is in neither OwnLabels nor OwnAnnotations, so berth check would call it a mistake", spec.Names[0].Name)
				}
				continue
			}
			if !strings.Contains(string(list), "keys."+spec.Names[0].Name+",") {
				t.Errorf("keys.%s is not in readKeys", spec.Names[0].Name)
			}
		}
	}
	if found == 0 {
		t.Error("found no keys")
	}
}
