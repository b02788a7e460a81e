// Package deploy tests the deployment files without a container engine.
package deploy

import (
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"
)

var secrets = types.Mapping{"CLICKHOUSE_PASSWORD": "database", "RETRYLENS_TOKEN": "pages", "RETRYLENS_INGEST_TOKEN": "ingest"}

func load(t *testing.T, environment types.Mapping) (*types.Project, error) {
	t.Helper()
	return loader.LoadWithContext(t.Context(), types.ConfigDetails{
		WorkingDir: "../..", ConfigFiles: types.ToConfigFiles([]string{"../../docker-compose.yml"}), Environment: maps.Clone(environment),
	})
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestNoSecretHasADefault(t *testing.T) {
	for name := range secrets {
		without := maps.Clone(secrets)
		delete(without, name)
		if _, err := load(t, without); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("without %s: %v", name, err)
		}
	}
}

func TestServicesArePinnedCheckedAndUnprivileged(t *testing.T) {
	project, err := load(t, secrets)
	if err != nil || len(project.Services) != 3 {
		t.Fatalf("%v, %v", project, err)
	}
	dockerfile := read(t, "../../Dockerfile")
	images := regexp.MustCompile(`(?m)^FROM (\S+:\S+)`).FindAllString(dockerfile, -1)
	for name, service := range project.Services {
		if service.HealthCheck == nil || service.User == "" || strings.HasPrefix(service.User, "0") {
			t.Errorf("%s has no health check, or runs as root", name)
		}
		if service.Build == nil {
			images = append(images, service.Image)
		} else if !strings.Contains(dockerfile, " AS "+service.Build.Target+"\n") {
			t.Errorf("the Dockerfile has no stage %q", service.Build.Target)
		}
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes %d beyond loopback", name, port.Target)
			}
		}
	}
	for _, image := range images {
		if !regexp.MustCompile(`:\d+\.\d+`).MatchString(image) {
			t.Errorf("%s is not pinned", image)
		}
	}
	for _, variable := range regexp.MustCompile(`\$\{env:(\w+)`).FindAllStringSubmatch(read(t, "../../otel-collector.yaml"), -1) {
		if project.Services["collector"].Environment[variable[1]] == nil {
			t.Errorf("the collector is not given %s", variable[1])
		}
	}
}
