package capture

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
)

const nodeLibrary, nodeInstall = "node/lib", "node/lib/install.js"

// linkNode puts the Node hooks' modules into one file. Node takes twice as long to find and load them one by one.
func linkNode(files map[string][]byte) {
	linked := bytes.NewBufferString("\"use strict\";\nconst sources = {\n")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path.Dir(name) == nodeLibrary {
			// In parentheses a function is compiled at once, and else read twice.
			fmt.Fprintf(linked, "\"./%s\": (function (exports, require, module) {\n%s}),\n", path.Base(name), files[name])
			delete(files, name)
		}
	}
	linked.WriteString(`};
const modules = {};
function load(name) {
  if (!sources[name]) return require(name);
  if (!modules[name]) sources[name]((modules[name] = { exports: {} }).exports, load, modules[name]);
  return modules[name].exports;
}
load("./install.js");
`)
	files[nodeInstall] = linked.Bytes()
}
