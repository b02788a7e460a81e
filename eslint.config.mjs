import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";

export default defineConfig(
  globalIgnores(["**/.envs/", "**/vendor/", "**/*.min.js", "dist/"]),
  js.configs.recommended,
  { ignores: ["web/**"], languageOptions: { globals: globals.node } },
  { files: ["**/*.js"], languageOptions: { sourceType: "commonjs" } },
  { files: ["web/**"], languageOptions: { sourceType: "script", globals: { ...globals.browser, htmx: "readonly" } } },
);
