package dialect

var mlflow = sender{
	names: names{Bulk: {"mlflow.spanInputs", "mlflow.spanOutputs"}},
}
