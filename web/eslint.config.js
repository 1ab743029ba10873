import js from "@eslint/js";
import typescript from "typescript-eslint";

const globals = (...names) => Object.fromEntries(names.map((name) => [name, "readonly"]));

export default [
  js.configs.recommended,
  ...typescript.configs.strictTypeChecked.map((config) => ({ ...config, files: ["src/**/*.ts*"] })),
  {
    files: ["src/**/*.ts*"],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "max-lines-per-function": ["error", { max: 70, skipBlankLines: true, skipComments: true }],
      // Whatever a recording holds must stay text.
      "no-restricted-syntax": [
        "error",
        "[name=/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/]",
      ],
    },
  },
  {
    files: ["**/*.js"],
    languageOptions: {
      globals: globals(
        "AbortController",
        "process",
        "console",
        "URL",
        "Buffer",
        "performance",
        "fetch",
        "document",
        "window",
        "location",
        "requestAnimationFrame",
        "URLSearchParams",
        "Event",
      ),
    },
  },
];
