package price

// ProviderID returns the catalogue's name for any spelling of a provider.
func ProviderID(spelling string) string { return BuiltIn().providers.canonical(normal(spelling)) }

// Seller returns the provider that bills a model. Telemetry can name none, or only the SDK's maker.
func Seller(provider, model string) string {
	if len(provider)+len(model) <= MaxNameLength {
		if l := BuiltIn().providers.find(name{normal(provider), normal(model)}); l != nil {
			return l.provider.ID
		}
	}
	return ProviderID(provider)
}
