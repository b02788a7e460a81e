package dialect

// crewAI adds its tasks' texts to OpenInference's spans.
var crewAI = sender{
	names: names{Bulk: {"crew_agents", "crew_tasks", "crew_inputs", "formatted_description", "formatted_expected_output"}},
}
