import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc knows the browser's names
      "eqeqeq": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      "no-var": "error",
      "max-len": ["error", { code: 120 }],
      "max-lines-per-function": ["error", 50],
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => (
          { property, message: "Names are untrusted: use make() and fill()." })),
      ],
    },
  },
];
