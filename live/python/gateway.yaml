# A LiteLLM proxy that tries gpt-4.1 three times, and then another model.
model_list:
  - model_name: smart
    litellm_params: {model: openai/gpt-4.1, api_base: os.environ/OPENAI_BASE_URL}
  - model_name: spare
    litellm_params: {model: openai/gpt-4.1-mini, api_base: os.environ/OPENAI_BASE_URL, num_retries: 0}
router_settings:
  num_retries: 2
  fallbacks: [{smart: [spare]}]
  disable_cooldowns: true
