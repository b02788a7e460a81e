// Command collector is an OpenTelemetry Collector with the few components that
// the benchmark's peer and otel-collector.yaml need. It is a module of its own
// so that retrylens does not depend on the collector's several hundred packages.
package main

import (
	"errors"
	"os"

	"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/clickhouseexporter"
	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.opentelemetry.io/collector/exporter/otlphttpexporter"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/processor/memorylimiterprocessor"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/service/telemetry/otelconftelemetry"
)

func main() {
	command := otelcol.NewCommand(otelcol.CollectorSettings{
		BuildInfo: component.BuildInfo{Command: "collector", Description: "OpenTelemetry Collector"},
		Factories: factories,
		ConfigProviderSettings: otelcol.ConfigProviderSettings{
			ResolverSettings: confmap.ResolverSettings{
				ProviderFactories: []confmap.ProviderFactory{fileprovider.NewFactory(), envprovider.NewFactory()},
				DefaultScheme:     "env",
			},
		},
	})
	if command.Execute() != nil { // Execute has printed the error.
		os.Exit(1)
	}
}

func factories() (otelcol.Factories, error) {
	f := otelcol.Factories{Telemetry: otelconftelemetry.NewFactory()}
	var errs [4]error
	f.Receivers, errs[0] = otelcol.MakeFactoryMap(otlpreceiver.NewFactory())
	f.Processors, errs[1] = otelcol.MakeFactoryMap(memorylimiterprocessor.NewFactory())
	f.Exporters, errs[2] = otelcol.MakeFactoryMap(clickhouseexporter.NewFactory(), otlphttpexporter.NewFactory())
	f.Extensions, errs[3] = otelcol.MakeFactoryMap(filestorage.NewFactory())
	return f, errors.Join(errs[:]...)
}
